// The camera's view, to aim, focus and light by.

import { card, facts, fill, h } from "../../lib/dom.js";
import { get, poll } from "../../lib/server.js";
import { banner, clock } from "../../lib/words.js";

const PAUSE_MS = 300;

export function cameraCard(title, tips, { camera, signal }) {
  const advice = h(
    "ul",
    tips.map((tip) => h("li", tip)),
  );
  if (!camera) {
    return card(
      title,
      advice,
      h(
        "p.muted",
        "This station was started without a camera or a watched folder, so there is no view here. Take pictures with your camera's own program, and add them below.",
      ),
    );
  }
  const picture = h("img", { alt: "What the camera sees", hidden: true });
  const about = h(
    "div.stack",
    h("p.muted", "Waiting for a picture from the camera. If a part triggers it, send one through."),
  );
  let after = 0;
  poll(signal, PAUSE_MS, async () => {
    const glimpse = await get(["camera"], { after });
    if (!glimpse) return;
    [after, picture.src, picture.hidden] = [glimpse.seen, glimpse.picture, false];
    fill(
      about,
      facts([
        ["Taken", clock(glimpse.time)],
        ["Size", glimpse.size],
        ["Sharpness", `${glimpse.sharpness}. Turn the lens until this is highest.`],
      ]),
      glimpse.advice.map((text) => banner("review", "Light", h("span", text))),
    );
  });
  return card(title, h("div.columns", h("div.camera", picture), h("div.stack", advice, about)));
}
