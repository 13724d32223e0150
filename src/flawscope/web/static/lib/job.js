// How a training or a check is going.

import { button, fill, h } from "./dom.js";
import { banner } from "./words.js";

/** Its Cancel button stays the same element while the progress changes, so it loses no click. */
export function jobView(what, cancel) {
  const stage = h("span");
  const bar = h("progress", { max: 1, "aria-label": `${what}, so far` });
  const running = h("div.row", stage, bar, button("Cancel", cancel));
  const ending = h("div", { role: "status" });
  let told;

  function show({ state, message, share_done }) {
    running.hidden = state !== "running";
    stage.textContent = message;
    bar.value = share_done;
    if (state === told) return;
    told = state;
    const failed =
      state === "failed" && banner("rejected", `${what} did not finish`, h("p.lines", message));
    fill(
      ending,
      failed,
      state === "cancelled" && h("p", `${what} was cancelled. Nothing was changed.`),
    );
  }
  running.hidden = true;
  return { element: h("div", running, ending), show };
}
