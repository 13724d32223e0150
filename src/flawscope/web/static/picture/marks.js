// What is drawn over a picture: flaws, wood that was not seen, and a board's ruler and cuts.

import { h, svg } from "../lib/dom.js";
import { boundsOf, cornersOf, mapped } from "./stage.js";

const NAMED_FROM_PX = 16;
const CLEARANCE_PX = 6;
const TICK_STEPS_MM = [5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 100_000];

export const tickStep = (pxPerMm) => TICK_STEPS_MM.find((step) => step * pxPerMm >= 60) ?? TICK_STEPS_MM.at(-1);

/** A pale line lies under each, so that it shows on light and dark alike. */
export function shape(points, { colour, style = "" }) {
  return ["halo", "line"].map((part) => svg(`polygon.${part}.${style}`, { points: points.join(" "), "--colour": colour }));
}

export function caption(text, [x0, y0, x1, y1], [width]) {
  const isAbove = y0 > 24;
  const place = x0 > width - 160 ? { x: Math.min(x1, width - 4), "text-anchor": "end" } : { x: Math.max(x0, 4) };
  return x1 > 0 && x0 < width && svg("text.caption", { ...place, y: isAbove ? y0 - 7 : y1 + 17 }, text);
}

export function drawDefects(stage, marks) {
  const { matrix, room } = stage;
  return marks.map((mark, place) => {
    const points = (mark.outline.length ? mark.outline : cornersOf(mark.box)).map((point) => mapped(matrix, point));
    const bounds = boundsOf(points);
    const isLarge = Math.max(bounds[2] - bounds[0], bounds[3] - bounds[1]) >= NAMED_FROM_PX;
    const text = mark.deciding ? `★ ${place + 1} ${mark.label}, ${mark.size}` : `${place + 1}${isLarge ? ` ${mark.label}` : ""}`;
    return svg("g.mark", shape(points, { colour: mark.colour, style: mark.deciding ? "deciding" : "" }), caption(text, bounds, room));
  });
}

/** A frame a little outside each, as a line on its rim would hide a speck. */
export function drawRegions(stage, marks) {
  return marks.map((mark) => {
    const frame = stage.boxOnScreen(mark.box).map((edge, side) => edge + (side < 2 ? -CLEARANCE_PX : CLEARANCE_PX));
    return svg("g.mark", shape(cornersOf(frame), { colour: "#d71e1e" }), caption(mark.size, frame, stage.room));
  });
}

export function drawUnseen(stage, areas) {
  return areas.map(({ box, label }) => {
    const bounds = stage.boxOnScreen(box);
    return [shape(cornersOf(bounds), { colour: "#17212b", style: "not-seen" }), caption(label, bounds, stage.room)];
  });
}

/** Without its picture, the board itself is drawn. Among several, the others are dimmed. */
export function drawBoard(stage, { board, is_one_of_several }, hasPicture) {
  const points = board.outline.map(stage.toScreen).join(" ");
  const all = cornersOf([0, 0, ...stage.room]).join(" ");
  return [
    is_one_of_several && svg("path.dimmed", { d: `M${all}Z M${points}Z` }),
    svg(`polygon.${hasPicture ? "board-edge" : "wood"}`, { points }),
  ];
}

export function drawRulerAndCuts(stage, { measured, pieces }) {
  const matrix = stage.matrix.multiply(new DOMMatrix(measured.matrix).inverse());
  const at = (along, across) => mapped(matrix, [along, across]);
  const isInView = (along) => Math.abs(at(along, 0)[0] - stage.room[0] / 2) < stage.room[0];
  const step = tickStep(Math.hypot(matrix.a, matrix.b));
  const ticks = Array.from({ length: Math.floor(measured.length_mm / step) + 1 }, (_, count) => count * step);
  const cuts = new Set(pieces?.flatMap((piece) => [piece.start_mm, piece.end_mm]));
  return [
    [...cuts].map((along) => svg("g.cut", shape([at(along, 0), at(along, measured.width_mm)], { colour: "#17212b", style: "dashed" }))),
    ticks.filter(isInView).map((along) => {
      const [x, edge] = at(along, measured.width_mm);
      const y = Math.min(edge, stage.room[1] - 22);
      return [svg("path.tick", { d: `M${x},${y}v7` }), svg("text.caption.small", { x, y: y + 19, "text-anchor": "middle" }, along ? String(along) : "0 mm")];
    }),
  ];
}

/** From clear over yellow to red, where the part differs from good ones. */
export async function heatLayer({ png, box: [x0, y0, x1, y1] }) {
  const levels = new Image();
  levels.src = `data:image/png;base64,${png}`;
  await levels.decode();
  const place = { "--left": `${x0}px`, "--top": `${y0}px`, "--width": `${x1 - x0}px`, "--height": `${y1 - y0}px` };
  const canvas = h("canvas.heat", { width: levels.width, height: levels.height, ...place });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(levels, 0, 0);
  const pixels = context.getImageData(0, 0, levels.width, levels.height);
  for (let at = 0; at < pixels.data.length; at += 4) {
    const level = pixels.data[at];
    pixels.data.set([255, 255 - level, 0, Math.min(0.7 * level, 90)], at);
  }
  context.putImageData(pixels, 0, 0);
  return canvas;
}
