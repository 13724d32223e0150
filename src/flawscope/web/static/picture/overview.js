// A long board from end to end, with its defects, its cuts, a ruler, and the part that is in view.

import { fill, h, svg } from "../lib/dom.js";
import { tickStep } from "./marks.js";
import { boundsOf, cornersOf, mapped } from "./stage.js";

const SIDE_PX = 14;
const STAR_PX = 18;
const PLAN_PX = 24;
const RULER_PX = 24;
const MOST_HEIGHT_PX = 90;
const LEAST_RADIUS_PX = 4;
const LETTER_PX = 7.5;

/** Gives its element, a way to show other boxes, and the share of the board that has been in view. */
export function overview({ measured, marks, pieces }, stage, picture) {
  const toBoard = new DOMMatrix(measured.matrix);
  const drawing = svg("svg", {
    role: "img",
    "aria-label": `The whole board, ${Math.round(measured.length_mm)} mm long`,
  });
  const inView = svg("rect.in-view");
  const element = h("div.overview", drawing);
  const looked = Array(100).fill(false);
  let [pxPerMm, drawnFor] = [0, 0];

  function draw(room) {
    pxPerMm = Math.min(
      (room - 2 * SIDE_PX) / measured.length_mm,
      MOST_HEIGHT_PX / measured.width_mm,
    );
    const [width, height] = [measured.length_mm * pxPerMm, measured.width_mm * pxPerMm];
    const planHeight = pieces ? PLAN_PX : 0;
    const shown =
      picture &&
      measured.is_true &&
      svg("image", {
        href: picture.src,
        width: stage.size[0],
        height: stage.size[1],
        preserveAspectRatio: "none",
        transform: new DOMMatrix().scale(pxPerMm).multiply(toBoard),
      });
    drawing.setAttribute("height", STAR_PX + height + planHeight + RULER_PX);
    inView.setAttribute("height", height);
    fill(
      drawing,
      svg(
        "g",
        { transform: `translate(${SIDE_PX} ${STAR_PX})` },
        svg("rect.wood", { width, height }),
        svg("svg", { width, height }, shown),
        marks.map((mark) => defect(mark, measured, pxPerMm)),
        pieces &&
          svg("g", { transform: `translate(0 ${height + 3})` }, plan(pieces, width, pxPerMm)),
        svg(
          "g",
          { transform: `translate(0 ${height + planHeight + 3})` },
          ruler(measured.length_mm, pxPerMm),
        ),
        inView,
      ),
    );
    drawnFor = room;
  }

  function follow() {
    const seen = cornersOf([0, 0, ...stage.room]).map((corner) =>
      mapped(toBoard, stage.toPicture(corner)),
    );
    const [from, , to] = boundsOf(seen).map((along) =>
      Math.min(Math.max(along, 0), measured.length_mm),
    );
    looked.fill(
      true,
      Math.round((100 * from) / measured.length_mm),
      Math.round((100 * to) / measured.length_mm),
    );
    inView.setAttribute("x", from * pxPerMm);
    inView.setAttribute("width", (to - from) * pxPerMm);
  }

  function point(event) {
    if (!event.buttons) return;
    element.setPointerCapture(event.pointerId);
    const along = (event.clientX - element.getBoundingClientRect().left - SIDE_PX) / pxPerMm;
    stage.showAcross(mapped(toBoard.inverse(), [along, measured.width_mm / 2]));
  }

  element.addEventListener("pointerdown", point);
  element.addEventListener("pointermove", point);
  stage.onChange(() => {
    if (element.clientWidth !== drawnFor) draw(element.clientWidth);
    follow();
  });

  function showBoxes(boxes) {
    marks = boxes.map(({ box, colour }) => {
      const [x0, y0, x1, y1] = boundsOf(cornersOf(box).map((corner) => mapped(toBoard, corner)));
      const across = measured.is_upside_down ? measured.width_mm - (y0 + y1) / 2 : (y0 + y1) / 2;
      return {
        colour,
        along_mm: (x0 + x1) / 2,
        across_mm: across,
        length_mm: x1 - x0,
        width_mm: y1 - y0,
      };
    });
    if (drawnFor) draw(drawnFor);
  }
  return { element, showBoxes, percentSeen: () => looked.filter(Boolean).length };
}

function defect(mark, measured, pxPerMm) {
  const across = measured.is_upside_down ? measured.width_mm - mark.across_mm : mark.across_mm;
  const [cx, cy] = [mark.along_mm * pxPerMm, across * pxPerMm];
  const [rx, ry] = [mark.length_mm, mark.width_mm].map((size) =>
    Math.max((size * pxPerMm) / 2, LEAST_RADIUS_PX),
  );
  return [
    ["halo", "line"].map((part) =>
      svg(`ellipse.${part}`, { cx, cy, rx, ry, "--colour": mark.colour }),
    ),
    mark.deciding && svg("text.star", { x: cx, y: -3, "text-anchor": "middle" }, "★"),
  ];
}

function plan(pieces, width, pxPerMm) {
  const height = PLAN_PX - 4;
  return [
    svg("rect.waste", { width, height }),
    pieces.map(({ product, start_mm, end_mm }) => {
      const [x, length] = [start_mm * pxPerMm, (end_mm - start_mm) * pxPerMm];
      const fits = product.length * LETTER_PX < length;
      return [
        svg("rect.piece", { x, width: length, height }),
        fits &&
          svg("text.on-piece", { x: x + length / 2, y: 14, "text-anchor": "middle" }, product),
      ];
    }),
  ];
}

function ruler(length, pxPerMm) {
  const step = tickStep(pxPerMm);
  const ticks = Array.from({ length: Math.floor(length / step) + 1 }, (_, count) => count * step);
  return [
    svg("path.rule", {
      d: `M0,0H${length * pxPerMm}${ticks.map((along) => `M${along * pxPerMm},0v5`).join("")}`,
    }),
    ticks.map((along) =>
      svg(
        "text.figure",
        { x: along * pxPerMm, y: 18, "text-anchor": along ? "middle" : "start" },
        along ? String(along) : "0 mm",
      ),
    ),
  ];
}
