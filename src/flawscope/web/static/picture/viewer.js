// One result's picture, with what was found on it.

import { button, h, REPEATS } from "../lib/dom.js";
import { address } from "../lib/server.js";
import {
  drawBoard,
  drawDefects,
  drawRegions,
  drawRulerAndCuts,
  drawUnseen,
  heatLayer,
} from "./marks.js";
import { overview } from "./overview.js";
import { boundsOf, middleOf, Stage } from "./stage.js";

const LONG_BOARD = 4; // times as long as it is wide

/** Loads the picture first, so that it never appears after its verdict. */
export async function loadPictures(result) {
  const image = h("img", {
    src: address(["results", result.id, "view"]),
    alt: "",
    draggable: "false",
  });
  const [picture, heat] = await Promise.all([
    image.decode().then(
      () => image,
      () => null,
    ),
    result.heat && result.fate !== "accepted" && heatLayer(result.heat),
  ]);
  return { picture, heat };
}

/** With `withDefects` false, an editor draws those. */
export function viewer(result, { picture, heat }, { withDefects = true } = {}) {
  if (!picture && !result.board) {
    return {
      element: h(
        "div.viewer",
        h("p.empty", "There is no picture to show: it is no longer kept, or could not be read."),
      ),
    };
  }
  const size = result.picture_size ?? [picture.naturalWidth, picture.naturalHeight];
  const whole = result.measured && withDefects ? boundsOf(result.board.outline) : [0, 0, ...size];
  const stage = new Stage({
    layers: [picture, heat],
    size,
    upright: uprightOf(result),
    whole,
    label: `Picture of ${result.name}`,
  });
  stage.addDrawing(() => drawAll(stage, result, Boolean(picture), withDefects));

  const isLong =
    result.measured && result.measured.length_mm >= LONG_BOARD * result.measured.width_mm;
  if (isLong) {
    const first = result.marks.find((mark) => mark.deciding) ?? (withDefects && result.marks[0]);
    stage.showAcross(first ? middleOf(first.box) : [0, 0]);
  }
  const toggleMarks = () => (hide.ariaPressed = stage.element.classList.toggle("bare"));
  const hide = button("Hide marks", toggleMarks, { ...REPEATS, "aria-pressed": false });
  const buttons = h(
    "div.row.zooming",
    button("−", () => stage.zoomBy(1 / 1.5), { ...REPEATS, "aria-label": "Zoom out" }),
    button("+", () => stage.zoomBy(1.5), { ...REPEATS, "aria-label": "Zoom in" }),
    button("Show all", () => stage.showAll()),
    hide,
    !picture && h("span.muted", "Its picture was not kept, so it is drawn from its result."),
  );
  const beside = result.has_example && result.fate !== "accepted" && example(result);
  const strip = isLong
    ? overview(withDefects ? result : { measured: result.measured, marks: [] }, stage, picture)
    : null;
  const element = h("div.viewer", strip?.element, h("div.pair", stage.element, beside), buttons);
  return { element, stage, strip, buttons, toggleMarks };
}

/** Nothing waits for it, as an earlier version of the model may have to be loaded first. */
function example({ id }) {
  const image = h("img", {
    src: address(["results", id, "example"]),
    alt: "",
    onerror: () => figure.remove(),
  });
  const figure = h("figure.example", image, h("figcaption", "The most similar good part"));
  return figure;
}

/** Pixels that are not square become so, and a board lies from left to right. */
function uprightOf({ mm_per_px, board }) {
  const [x, y] = mm_per_px ?? [1, 1];
  return new DOMMatrix(board?.axis === "y" ? [0, -x, y, 0, 0, 0] : [x, 0, 0, y, 0, 0]);
}

function drawAll(stage, result, hasPicture, withDefects) {
  if (!result.picture_size) return drawRegions(stage, result.marks);
  return [
    result.board && drawBoard(stage, result, hasPicture),
    result.measured?.is_true &&
      drawRulerAndCuts(stage, withDefects ? result : { measured: result.measured }),
    drawUnseen(stage, result.unseen),
    withDefects && drawDefects(stage, result.marks),
  ];
}
