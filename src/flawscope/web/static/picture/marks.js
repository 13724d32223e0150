// What is drawn over a picture: flaws, wood that was not seen, and a board's ruler and cuts.

import { h, svg } from "../lib/dom.js";
import { boundsOf, cornersOf, mapped } from "./stage.js";

const NAMED_FROM_PX = 16;
const OUTLINED_FROM_PX = 40;
const LETTER_SHARE = 0.55; // of a line's height
const CLEARANCE_PX = 6;
const TICK_STEPS_MM = [5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 100_000];

export const tickStep = (pxPerMm) =>
  TICK_STEPS_MM.find((step) => step * pxPerMm >= 60) ?? TICK_STEPS_MM.at(-1);

/** A pale line lies under each, so that it shows on light and dark alike. */
export function shape(points, { colour, style = "" }) {
  return ["halo", "line"].map((part) =>
    svg(`polygon.${part}.${style}`, { points: points.join(" "), "--colour": colour }),
  );
}

/**
 * Each label is { bounds, texts, isFirst }. It gets the first of its texts that finds room above or
 * below its bounds, so that none covers another.
 */
export function captions(labels, [room]) {
  const taken = [];
  const isFree = (a) =>
    !taken.some((b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]);
  const line = 1.1 * parseFloat(getComputedStyle(document.documentElement).fontSize);
  const inView = labels.filter(({ bounds }) => bounds[2] > 0 && bounds[0] < room);
  return inView
    .toSorted((a, b) => Boolean(b.isFirst) - Boolean(a.isFirst))
    .map(({ bounds: [x0, y0, , y1], texts }) => {
      const places = texts.flatMap((text) => {
        const width = LETTER_SHARE * line * text.length;
        const x = Math.max(Math.min(x0, room - width), 4);
        const tops = [y0 - line - 2, y1 + 2].filter((top, below) => below || top > 0);
        return tops.map((top) => ({ text, area: [x, top, x + width, top + line] }));
      });
      const { text, area } = places.find((place) => isFree(place.area)) ?? places.at(-1);
      taken.push(area);
      return svg("text.caption", { x: area[0], y: area[3] - 4 }, text);
    });
}

export function drawDefects(stage, marks) {
  const { matrix } = stage;
  const rims = marks.map(({ outline, box }) =>
    (outline.length ? outline : cornersOf(box)).map((point) => mapped(matrix, point)),
  );
  const labels = marks.map(({ label, size, deciding }, place) => {
    const bounds = boundsOf(rims[place]);
    const isLarge = Math.max(bounds[2] - bounds[0], bounds[3] - bounds[1]) >= NAMED_FROM_PX;
    const named = deciding
      ? `★ ${place + 1} ${label}, ${size}`
      : isLarge && `${place + 1} ${label}`;
    return { bounds, texts: [named, `${place + 1}`].filter(Boolean), isFirst: deciding };
  });
  const rim = ({ colour, deciding }, place) =>
    svg("g.mark", shape(rims[place], { colour, style: deciding ? "deciding" : "" }));
  return [marks.map(rim), captions(labels, stage.room)];
}

/** A small flaw gets a frame a little outside it, as a line on its rim would hide it. */
export function drawRegions(stage, marks) {
  const frames = marks.map(({ box }) =>
    stage.boxOnScreen(box).map((edge, side) => edge + (side < 2 ? -CLEARANCE_PX : CLEARANCE_PX)),
  );
  const rim = ({ outline }, place) => {
    const [x0, y0, x1, y1] = frames[place];
    const isOutlined = outline.length && Math.min(x1 - x0, y1 - y0) >= OUTLINED_FROM_PX;
    return svg(
      "g.mark",
      shape(isOutlined ? outline.map(stage.toScreen) : cornersOf(frames[place]), {
        colour: "#d71e1e",
      }),
    );
  };
  return [
    marks.map(rim),
    captions(
      marks.map(({ size }, place) => ({ bounds: frames[place], texts: [size] })),
      stage.room,
    ),
  ];
}

export function drawUnseen(stage, areas) {
  const labels = areas.map(({ box, label }) => ({
    bounds: stage.boxOnScreen(box),
    texts: [label, ""],
  }));
  return [
    labels.map(({ bounds }) => shape(cornersOf(bounds), { colour: "#17212b", style: "not-seen" })),
    captions(labels, stage.room),
  ];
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
  const ticks = Array.from(
    { length: Math.floor(measured.length_mm / step) + 1 },
    (_, count) => count * step,
  );
  const cuts = new Set(pieces?.flatMap((piece) => [piece.start_mm, piece.end_mm]));
  return [
    [...cuts].map((along) =>
      svg(
        "g.cut",
        shape([at(along, 0), at(along, measured.width_mm)], { colour: "#17212b", style: "dashed" }),
      ),
    ),
    ticks.filter(isInView).map((along) => {
      const [x, edge] = at(along, measured.width_mm);
      const y = Math.min(edge, stage.room[1] - 22);
      return [
        svg("path.tick", { d: `M${x},${y}v7` }),
        svg(
          "text.caption.small",
          { x, y: y + 19, "text-anchor": "middle" },
          along ? String(along) : "0 mm",
        ),
      ];
    }),
  ];
}

/** From clear over yellow to red, where the part differs from good ones. */
export async function heatLayer({ png, box: [x0, y0, x1, y1] }) {
  const levels = new Image();
  levels.src = `data:image/png;base64,${png}`;
  await levels.decode();
  const place = {
    "--left": `${x0}px`,
    "--top": `${y0}px`,
    "--width": `${x1 - x0}px`,
    "--height": `${y1 - y0}px`,
  };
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
