// Correcting a board: the list of its boxes, the kind to draw with, and the grade that would follow.

import { confirm, notify } from "../../lib/dialogs.js";
import { button, fill, h, relisted, REPEATS, select } from "../../lib/dom.js";
import { latestOnly, post, Refused } from "../../lib/server.js";
import { badge, counted } from "../../lib/words.js";
import { swatch } from "../../picture/details.js";
import { middleOf } from "../../picture/stage.js";
import { BoxTool } from "./box_tool.js";
import { Boxes } from "./boxes.js";
import { withKey } from "./kinds.js";

const SEEN_ENOUGH = 90; // per cent
const KEYS = [
  [
    "Drag",
    "draws a box; on a box it moves it, and on an edge it resizes it. With Shift it always draws.",
  ],
  ["Wheel, + and −, or two fingers", "zoom. Page Up and Page Down go along the board."],
  ["1 to 9", "give a new box its kind, before or after you draw it."],
  ["N", "adds a box. Arrows move it, and with Shift resize it."],
  ["[ and ]", "select a box, Delete removes it, and Escape lets it go."],
  ["Ctrl+Z, Ctrl+Y", "undo and redo. H hides the marks."],
  ["Enter", "on the picture saves. J and K go to the next and the previous."],
];

export function boardTools({ result, view: { stage, strip, buttons }, kinds, saving }) {
  const boxes = new Boxes(
    (result.decision?.correction?.defects ?? result.marks).map(({ kind, box }) => ({ kind, box })),
  );
  const doubtful = () =>
    result.decision
      ? []
      : result.doubtful.filter((mark) => !boxes.all.some(({ box }) => overlap(box, mark.box)));
  const tool = new BoxTool(stage, boxes, kinds, doubtful);
  const [pens, rows, maybes, grade] = [
    h("div.pens"),
    h("ol.boxes"),
    h("ol.boxes"),
    h("div.foreseen", { role: "status" }),
  ];
  const [undo, redo] = [
    button("Undo", () => boxes.undo(), REPEATS),
    button("Redo", () => boxes.redo(), REPEATS),
  ];
  const removeAll = button("Remove all", () => boxes.removeAll());
  const pan = h(
    "label.tick",
    h("input", { type: "checkbox", onchange: ({ target }) => (tool.isPanning = target.checked) }),
    "Drag the picture",
  );
  const save = saving("", correction, { class: "main" });
  const showRows = relisted(rows, boxRow);
  const showMaybes = relisted(maybes, ({ label, size, kind, box }) =>
    h(
      "li",
      h("span", `Maybe: ${label.toLowerCase()}, ${size}`),
      button("Add", () => boxes.add({ kind, box })),
    ),
  );
  const foresee = latestOnly((defects) => post(["results", result.id, "foresee"], { defects }));
  let foreseenFor = null;

  /** Gives nothing if there is still something to do. */
  async function correction() {
    const unnamed = boxes.all.findIndex(({ kind }) => !kind);
    if (unnamed >= 0) {
      show(unnamed);
      return notify(`Choose the kind of box ${unnamed + 1} first.`, { isComplaint: true });
    }
    const seen = result.decision ? 100 : (strip?.percentSeen() ?? 100);
    const said = [
      `Only ${seen}% of its length has been in view. All that has no box is learned as sound wood.`,
      "Drag along the whole board above the picture to see the rest.",
    ];
    if (
      seen >= SEEN_ENOUGH ||
      (await confirm("Save before you have seen it all?", said, "Save it"))
    )
      return { defects: boxes.all };
  }

  function show(index) {
    boxes.select(index);
    stage.centreOn(middleOf(boxes.all[index].box));
  }

  /** It names the box that still lacks a kind, or else the next one. Others change only in their rows. */
  function choosePen(kind) {
    const isSelected = boxes.all[boxes.selected]?.kind === null;
    const unnamed = isSelected ? boxes.selected : boxes.all.findLastIndex((one) => !one.kind);
    if (unnamed >= 0) return boxes.change(unnamed, { kind });
    tool.pen = tool.pen === kind ? null : kind;
    draw();
  }

  function boxRow({ index, known }) {
    const choices = [["", "Which kind?"], ...known.map(({ kind, label }) => [kind, label])];
    const kind = select(choices, "", {
      "aria-label": `Kind of box ${index + 1}`,
      onchange: () => boxes.change(index, { kind: kind.value || null }),
    });
    return h(
      "li",
      button(String(index + 1), () => show(index), { "aria-label": `Select box ${index + 1}` }),
      kind,
      h("small"),
      button("✕", () => boxes.remove(index), { "aria-label": `Remove box ${index + 1}` }),
    );
  }

  function drawPens() {
    const pen = ({ kind, label, colour }, place) =>
      button(withKey([swatch(colour), label], place), () => choosePen(kind), { "data-kind": kind });
    fill(pens, kinds.all().map(pen), kinds.addButton());
  }

  function draw() {
    showRows(boxes.all.map((_, index) => ({ index, known: kinds.all() })));
    boxes.all.forEach(({ kind }, index) => {
      const row = rows.children[index];
      row.querySelector("select").value = kind ?? "";
      row.firstChild.ariaPressed = index === boxes.selected;
    });
    rows.children[boxes.selected]?.scrollIntoView({ block: "nearest", container: "nearest" });
    for (const pen of pens.querySelectorAll("[data-kind]"))
      pen.ariaPressed = pen.dataset.kind === tool.pen;
    showMaybes(doubtful());
    strip?.showBoxes(
      boxes.all.map(({ kind, box }) => ({ box, colour: kinds.find(kind)?.colour ?? "black" })),
    );
    [undo.disabled, redo.disabled, removeAll.disabled] = [
      !boxes.canUndo,
      !boxes.canRedo,
      !boxes.all.length,
    ];
    save.textContent = boxes.all.length
      ? `Save ${counted(boxes.all.length, "defect")}`
      : "Save as clear wood";
    if (boxes.all !== foreseenFor) showGrade((foreseenFor = boxes.all));
  }

  async function showGrade(defects) {
    const sizes = [...rows.querySelectorAll("small")];
    for (const size of sizes) fill(size);
    const isComplete = defects.every(({ kind }) => kind);
    fill(grade, !isComplete && "Choose a kind for each box.");
    try {
      const verdict = isComplete && (await foresee(defects));
      if (!verdict || defects !== boxes.all) return;
      rows
        .querySelectorAll("small")
        .forEach((size, index) =>
          fill(size, verdict.marks[index].deciding && "★ ", verdict.marks[index].size),
        );
      const why =
        verdict.fate === "review" &&
        h(
          "p",
          "It gets no grade, as the rules say nothing of a kind here. It is still learned from.",
        );
      fill(grade, "With these boxes: ", badge(verdict.fate, verdict.headline), why);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      fill(grade, h("span.complaint", error.message));
    }
  }

  function key(event) {
    const letter = event.key.toLowerCase();
    const [count, index] = [boxes.all.length, boxes.selected];
    const actions =
      event.ctrlKey || event.metaKey
        ? { z: () => (event.shiftKey ? boxes.redo() : boxes.undo()), y: () => boxes.redo() }
        : {
            n: () => tool.addInTheMiddle(),
            "]": () => count && show(((index ?? -1) + 1) % count),
            "[": () => count && show(((index ?? 0) + count - 1) % count),
            delete: () => index !== null && boxes.remove(index),
            backspace: () => index !== null && boxes.remove(index),
            escape: () => boxes.select(null),
            enter: event.target === stage.element && !event.repeat && (() => save.click()),
          };
    const pen = !event.ctrlKey && !event.metaKey && kinds.ofKey(event);
    const action = pen ? () => choosePen(pen.kind) : actions[letter];
    if (!action) return false;
    event.preventDefault();
    action();
    return true;
  }

  boxes.onChange(draw);
  kinds.onChange(() => [drawPens, draw, tool.redraw].forEach((redraw) => redraw()));
  drawPens();
  draw();
  buttons.append(pan, undo, redo);
  const element = [
    h(
      "h3",
      "Drag a box round each defect",
      h(
        "span.row",
        button("Add a box", () => tool.addInTheMiddle()),
        removeAll,
      ),
    ),
    h("div.scrolls", maybes, rows),
    h("h3", "Kind of the new box"),
    pens,
    h("div.stack.saving", grade, save),
    h(
      "details",
      h("summary", "Keys and gestures"),
      KEYS.map(([keys, does]) => h("p", h("b", keys), ` ${does}`)),
    ),
  ];
  return { element, key, correction, hasEdits: () => boxes.hasEdits };
}

function overlap(a, b) {
  return a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
}
