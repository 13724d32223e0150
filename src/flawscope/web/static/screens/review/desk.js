// One picture under review, with the tools for its job.

import { button, fill, h, REPEATS } from "../../lib/dom.js";
import { badge, banner, dayAndMinute } from "../../lib/words.js";
import { why } from "../../picture/details.js";
import { viewer } from "../../picture/viewer.js";
import { boardTools } from "./board_tools.js";
import { withKey } from "./kinds.js";

const LOOK_MS = 450; // nobody has seen a picture sooner, so an earlier press was meant for the last

export function desk({ result, pictures, kinds, save, withdraw, step }) {
  const correctedBy = pictures.picture ? result.corrected_by : null;
  const view = viewer(result, pictures, { withDefects: correctedBy !== "defects" });
  let isLocked = true;
  const lock = (isSo) => {
    isLocked = isSo;
    for (const one of element.querySelectorAll("[data-saves]")) one.ariaDisabled = isSo;
  };

  async function saveIfSeen(correction, event) {
    if (isLocked || event.repeat) return;
    lock(true);
    await save(correction).catch((error) => {
      lock(false);
      throw error;
    });
  }
  /** `correction` gives what to save; undefined if that is not complete. */
  const saving = (text, correction, properties = {}) => {
    const onclick = async (event) => {
      if (isLocked) return;
      const given = await correction();
      return given !== undefined && saveIfSeen(given, event);
    };
    return button(text, onclick, { "data-saves": true, "aria-disabled": isLocked, ...properties });
  };

  const makeTools = { label: partTools, defects: boardTools }[correctedBy] ?? noTools;
  const tools = makeTools({ result, view, kinds, saving, saveIfSeen });
  const { decision } = result;
  const element = h(
    "div.desk",
    h(
      "div.stack",
      h(
        "div.row",
        h("h2.name", result.name),
        h("span.muted", "The model said"),
        badge(result.fate, result.headline),
        h(
          "span.row.steps",
          button("Previous", () => step(-1), REPEATS),
          button("Skip", () => step(1), REPEATS),
        ),
      ),
      view.element,
      why(result),
    ),
    h(
      "section.card.tools",
      { "aria-label": "Your decision" },
      decision &&
        banner(
          "listed",
          `${result.is_decided_itself ? "Decided" : "The same picture came before. Decided"}: ${decision.in_words}`,
          h("span", [decision.by, dayAndMinute(decision.time)].filter(Boolean).join(", ")),
          button("Withdraw it", withdraw),
        ),
      tools.element,
      h(
        "div.row",
        saving("Set aside", () => null),
        correctedBy && h("small", "if you cannot tell"),
      ),
    ),
  );
  const opening = setTimeout(() => lock(false), LOOK_MS);

  function key(event) {
    if (tools.key?.(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = { h: view.toggleMarks, j: () => step(1), k: () => step(-1) }[
      event.key.toLowerCase()
    ];
    return action?.();
  }

  return {
    element,
    result,
    key,
    focus: () =>
      !document.activeElement.matches("input, dialog *") &&
      view.stage?.element.focus({ preventScroll: true }),
    lock() {
      clearTimeout(opening);
      lock(true);
    },
    isLocked: () => isLocked,
    hasEdits: () => Boolean(tools.hasEdits?.()),
    correction: tools.correction,
  };
}

function partTools({ result, kinds, saving, saveIfSeen }) {
  const choices = h("div.choices");
  const decided = result.decision?.correction?.label;
  const draw = () =>
    fill(
      choices,
      kinds.all().map(({ kind, label }, place) =>
        saving(withKey(label, place), () => ({ label: kind }), {
          "aria-pressed": kind === decided,
        }),
      ),
    );
  kinds.onChange(draw);
  draw();

  function key(event) {
    const chosen = !event.ctrlKey && !event.metaKey && !event.altKey && kinds.ofKey(event);
    return chosen && saveIfSeen({ label: chosen.kind }, event);
  }
  return {
    key,
    element: [h("h3", "What is this part?"), choices, h("div.row", kinds.addButton())],
  };
}

function noTools() {
  return {
    element: h(
      "p",
      "The model cannot learn from this picture. Put right what is said below the picture, and set it aside.",
    ),
  };
}
