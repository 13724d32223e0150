// Drawing, moving and resizing boxes on a stage, by mouse, finger or arrow keys.

import { notify } from "../../lib/dialogs.js";
import { svg } from "../../lib/dom.js";
import { captions, shape } from "../../picture/marks.js";
import { arrowOf, boundsOf, cornersOf, middleOf } from "../../picture/stage.js";

// All in the screen's pixels.
const LEAST_SIDE = 4;
const DRAG_FROM = 4;
const REACH = { mouse: 7, pen: 10, touch: 16 };
const KEY_STEP = 3;
const NEW_SIDE = 60;
const UNNAMED = { label: "Which kind?", colour: "#17212b" };

export class BoxTool {
  /** The kind that the next box gets. */
  pen = null;
  isPanning = false;
  #dragged = null;

  constructor(stage, boxes, kinds, doubtful) {
    Object.assign(this, { stage, boxes, kinds, doubtful });
    this.redraw = stage.addDrawing(() => this.#draw());
    stage.tool = this;
    boxes.onChange(this.redraw);
  }

  addInTheMiddle() {
    const [x, y] = this.stage.room.map((side) => side / 2);
    const half = NEW_SIDE / 2;
    this.#add(this.#inPicture([x - half, y - half, x + half, y + half]));
    this.stage.element.focus();
  }

  begin(start, event) {
    if (this.isPanning || this.stage.element.matches(".bare")) return null;
    const hit = event.shiftKey ? null : this.#hit(start, REACH[event.pointerType] ?? REACH.mouse);
    this.boxes.select(hit?.index ?? null);
    const before = hit
      ? this.stage.boxOnScreen(this.boxes.all[hit.index].box)
      : [...start, ...start];
    const sides = hit?.sides ?? [false, false, true, true];
    const finish = () => {
      this.#dragged = null;
      this.redraw();
    };
    return {
      move: (now) => {
        const shift = [now[0] - start[0], now[1] - start[1]];
        if (!this.#dragged && Math.hypot(...shift) < DRAG_FROM) return;
        const moved = before.map((edge, side) => (sides[side] ? edge + shift[side % 2] : edge));
        this.#dragged = {
          index: hit?.index ?? this.boxes.all.length,
          box: this.#inPicture(moved),
          isResized: sides.includes(false),
        };
        this.redraw();
      },
      end: () => {
        if (this.#dragged) this.#keep(this.#dragged);
        finish();
      },
      cancel: finish,
    };
  }

  cursorAt(point) {
    if (this.isPanning) return "";
    const hit = this.#hit(point, REACH.mouse);
    if (!hit) return "crosshair";
    const [west, north, east, south] = hit.sides;
    if (!hit.sides.includes(false)) return "move";
    return `${north ? "n" : south ? "s" : ""}${west ? "w" : east ? "e" : ""}-resize`;
  }

  /** Arrows move the selected box, and with Shift its right or lower side. */
  takesKey(event) {
    const [arrow, index] = [arrowOf(event), this.boxes.selected];
    if (!arrow || index === null) return false;
    event.preventDefault();
    const step = (side) => (event.shiftKey && side < 2 ? 0 : KEY_STEP * arrow[side % 2]);
    const moved = this.stage
      .boxOnScreen(this.boxes.all[index].box)
      .map((edge, side) => edge + step(side));
    this.#keep({ index, box: this.#inPicture(moved), isResized: event.shiftKey });
    return true;
  }

  #keep({ index, box, isResized }) {
    const [x0, y0, x1, y1] = this.stage.boxOnScreen(box);
    if (Math.min(x1 - x0, y1 - y0) < (isResized ? LEAST_SIDE : 0.01)) {
      notify("That box would be too thin, or off the picture. Zoom in for a fine crack.");
    } else if (index < this.boxes.all.length) this.boxes.change(index, { box });
    else this.#add(box);
  }

  /** A kind serves for one box, or the next could get it before its own is chosen. */
  #add(box) {
    const kind = this.pen;
    this.pen = null;
    this.boxes.add({ kind, box });
  }

  #inPicture([x0, y0, x1, y1]) {
    const box = this.stage.boxInPicture(
      boundsOf([
        [x0, y0],
        [x1, y1],
      ]),
    );
    return box.map(
      (edge, side) => Math.round(10 * Math.min(Math.max(edge, 0), this.stage.size[side % 2])) / 10,
    );
  }

  /** The selected box goes first, and then the smallest, so that one within another can be reached. */
  #hit([x, y], reach) {
    const hits = this.boxes.all.flatMap(({ box }, index) => {
      const [x0, y0, x1, y1] = this.stage.boxOnScreen(box);
      if (x < x0 - reach || x > x1 + reach || y < y0 - reach || y > y1 + reach) return [];
      const [inX, inY] = [x1 - x0, y1 - y0].map((side) => Math.min(reach, side / 4));
      const sides = [x < x0 + inX, y < y0 + inY, x > x1 - inX, y > y1 - inY];
      const isOnAnEdge = sides.includes(true);
      const order = isOnAnEdge && index === this.boxes.selected ? 0 : (x1 - x0) * (y1 - y0);
      return [{ index, order, sides: isOnAnEdge ? sides : [true, true, true, true] }];
    });
    return hits.sort((a, b) => a.order - b.order)[0];
  }

  #draw() {
    const { stage, boxes } = this;
    const shown = [...boxes.all];
    if (this.#dragged)
      shown[this.#dragged.index] = {
        kind: shown[this.#dragged.index]?.kind ?? this.pen,
        box: this.#dragged.box,
      };
    const sure = shown.map(({ kind, box }, index) => {
      const { label, colour } = this.kinds.find(kind) ?? UNNAMED;
      return {
        bounds: stage.boxOnScreen(box),
        colour,
        texts: [`${index + 1} ${label}`, `${index + 1}`],
        isFirst: index === boxes.selected,
      };
    });
    const maybe = this.doubtful().map(({ box, colour }) => ({
      bounds: stage.boxOnScreen(box),
      colour,
      texts: ["Maybe"],
    }));
    return [
      maybe.map(({ bounds, colour }) => shape(cornersOf(bounds), { colour, style: "dashed" })),
      sure.map(({ bounds, colour, isFirst }) =>
        svg(
          "g.box",
          shape(cornersOf(bounds), { colour, style: isFirst ? "deciding" : "" }),
          isFirst && handles(bounds),
        ),
      ),
      captions([...sure, ...maybe], stage.room),
    ];
  }
}

function handles(bounds) {
  const [[x0, y0, x1, y1], [x, y]] = [bounds, middleOf(bounds)];
  const points = [
    ...cornersOf(bounds),
    ...(Math.min(x1 - x0, y1 - y0) > 40
      ? [
          [x, y0],
          [x, y1],
          [x0, y],
          [x1, y],
        ]
      : []),
  ];
  return points.map(([cx, cy]) => svg("circle.handle", { cx, cy, r: 5 }));
}
