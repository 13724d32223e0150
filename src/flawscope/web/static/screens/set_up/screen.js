// Set-up: from nothing to a working model, step by step.

import { notify } from "../../lib/dialogs.js";
import { card, field, fill, form, h } from "../../lib/dom.js";
import { go, link } from "../../lib/route.js";
import { get, post } from "../../lib/server.js";
import { boardSteps } from "./boards.js";
import { partSteps } from "./parts.js";

export function setUpScreen({ route, station, signal }) {
  const element = h("div.set-up.stack");
  const back = h("a", { href: link({ screen: "set-up" }) }, "← All of Set-up");
  const camera = station.state.camera;
  if (route.for === "boards") fill(element, back, boardSteps({ camera, signal }));
  else if (route.new) fill(element, back, partSteps({ name: route.new, camera, signal }));
  else
    get(["set-up"]).then((state) =>
      fill(
        element,
        h("div.columns", boardsCard(), partsCard(state.begun)),
        shiftsCard(state.shifts),
      ),
    );
  return { element };
}

function boardsCard() {
  return card(
    "Boards",
    h(
      "p",
      "The model that comes with Flawscope already finds knots, cracks and other defects. It needs to know your camera's scale, to measure and grade.",
    ),
    h(
      "div.row",
      h("a.button.main", { href: link({ screen: "set-up", for: "boards" }) }, "Set up for boards"),
    ),
  );
}

function partsCard(begun) {
  const name = h("input", { placeholder: "such as welds", maxlength: 64, autocomplete: "off" });
  const begin = async () =>
    go({ screen: "set-up", new: await post(["set-up", "parts"], { text: name.value }) });
  return card(
    "Parts",
    h(
      "p",
      "Teach a model what a good weld, joint or casting looks like. It takes about 100 pictures of good parts, and a few minutes.",
    ),
    form(begin, field("Name of the new model", name), h("button.main", "Begin")),
    begun.length > 0 && [
      h("h3", "Go on with"),
      h(
        "div.row",
        begun.map((one) => h("a.button", { href: link({ screen: "set-up", new: one }) }, one)),
      ),
    ],
  );
}

function shiftsCard(shifts) {
  const starts = h("input", { value: shifts.join(", ") });
  const save = async () => {
    await post(["set-up", "shifts"], { text: starts.value });
    notify("The shifts are saved.");
  };
  return card(
    "Shifts",
    h("p", "Live and History count by these."),
    form(save, field("They start at", starts), h("button", "Save the shifts")),
  );
}
