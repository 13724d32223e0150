// One result as it was judged, with any later decision beside it.

import { button, facts, h } from "../../lib/dom.js";
import { link } from "../../lib/route.js";
import { badge, banner, dayAndClock, dayAndMinute } from "../../lib/words.js";
import { boardLists, why } from "../../picture/details.js";
import { viewer } from "../../picture/viewer.js";

export function asJudged(result, pictures, close) {
  const view = viewer(result, pictures);
  const { decision } = result;
  const review =
    pictures.picture &&
    h(
      "a.button",
      { href: link({ screen: "review", model: result.model, id: result.id }) },
      decision ? "Change the decision" : "Correct it in Review",
    );
  return [
    h(
      "div.row",
      button("← Back to the list", close, { class: "back" }),
      h("h2.name", result.name),
      badge(result.fate, result.headline),
    ),
    why(result),
    decision &&
      banner(
        "listed",
        `${result.is_decided_itself ? "Since then," : "On another result with the same picture,"} ${decision.by || "a person"} decided: ${decision.in_words}`,
        h("span", dayAndMinute(decision.time)),
      ),
    view.element,
    boardLists(result, view.stage),
    facts([
      ["Judged", dayAndClock(result.time)],
      ["Model", `${result.model}, version ${result.model_hash}`],
      ...result.facts,
    ]),
    h(
      "div.row",
      review,
      pictures.picture &&
        h(
          "a.button",
          { href: `/results/${result.id}/picture`, download: result.name },
          "Save the picture",
        ),
    ),
  ];
}
