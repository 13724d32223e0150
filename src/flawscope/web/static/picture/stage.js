// A picture that can be zoomed and moved by mouse, keys and fingers, with drawings on top.

import { fill, h, svg } from "../lib/dom.js";

const MOST_ZOOM = 16; // in screen pixels for one of the picture's
const KEY_STEP_PX = 80;
const MARGIN_PX = 24;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const arrowOf = (event) => ARROWS[event.key];
export const cornersOf = ([x0, y0, x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];
export const middleOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

export function boundsOf(points) {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export function mapped(matrix, [x, y]) {
  return [matrix.a * x + matrix.c * y + matrix.e, matrix.b * x + matrix.d * y + matrix.f];
}

/**
 * `upright` turns the picture by quarters and gives it its true proportions. `whole` is the box in
 * the picture that "all of it" means. A `tool` may take a drag: its `begin` gives { move, end, cancel }.
 */
export class Stage {
  tool = null;
  #zoom = 1;
  #centre = [0, 0];
  #room = [0, 0];
  #listeners = [];
  #pointers = new Map();
  #drag = null;
  #place = () => this.showAll();

  constructor({ layers, size, upright, whole, label }) {
    this.size = size;
    this.upright = upright;
    this.whole = boundsOf(cornersOf(whole).map((corner) => mapped(upright, corner)));
    this.sheet = h("div.sheet", { "--width": `${size[0]}px`, "--height": `${size[1]}px` }, layers);
    this.drawings = svg("svg", { "aria-hidden": true });
    this.element = h(
      "div.stage",
      { tabindex: 0, role: "group", "aria-label": label },
      this.sheet,
      this.drawings,
    );
    this.#listen();
    new ResizeObserver(([{ contentRect }]) => {
      this.#room = [contentRect.width, contentRect.height];
      if (contentRect.width) this.#place();
    }).observe(this.element);
  }

  get room() {
    return this.#room;
  }

  get matrix() {
    const [width, height] = this.#room;
    const [x, y] = this.#centre;
    return new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(this.#zoom)
      .translate(-x, -y)
      .multiply(this.upright);
  }

  toScreen = (point) => mapped(this.matrix, point);
  toPicture = (point) => mapped(this.matrix.inverse(), point);
  boxOnScreen = (box) => boundsOf(cornersOf(box).map(this.toScreen));
  boxInPicture = (box) => boundsOf(cornersOf(box).map(this.toPicture));

  /** `draw` gives shapes in the screen's pixels, and is called again whenever the view changes. */
  addDrawing(draw) {
    const group = svg("g");
    const redraw = () => this.#room[0] && fill(group, draw());
    this.drawings.append(group);
    this.onChange(redraw);
    return redraw;
  }

  onChange(listener) {
    this.#listeners.push(listener);
  }

  showAll() {
    this.#place = () => this.#look(middleOf(this.whole), this.#zoomForAll);
    this.#place();
  }

  /** Fills the height with the board's width, round a point of the picture. */
  showAcross(point) {
    const [, top, , bottom] = this.whole;
    this.#place = () =>
      this.#look(mapped(this.upright, point), (this.#room[1] - 2 * MARGIN_PX) / (bottom - top));
    this.#place();
  }

  centreOn(point) {
    this.#moveTo(mapped(this.upright, point), this.#zoom);
  }

  zoomBy(factor, [x, y] = this.#room.map((side) => side / 2)) {
    const zoom = this.#allowed(this.#zoom * factor);
    const shift = 1 / this.#zoom - 1 / zoom;
    const [width, height] = this.#room;
    this.#moveTo(
      [this.#centre[0] + (x - width / 2) * shift, this.#centre[1] + (y - height / 2) * shift],
      zoom,
    );
  }

  panBy(dx, dy) {
    this.#moveTo(
      [this.#centre[0] - dx / this.#zoom, this.#centre[1] - dy / this.#zoom],
      this.#zoom,
    );
  }

  get #zoomForAll() {
    const [x0, y0, x1, y1] = this.whole;
    return Math.min(
      (this.#room[0] - 2 * MARGIN_PX) / (x1 - x0),
      (this.#room[1] - 2 * MARGIN_PX) / (y1 - y0),
    );
  }

  #allowed(zoom) {
    const { a, b, c, d } = this.upright;
    const closest = MOST_ZOOM / Math.min(Math.hypot(a, b), Math.hypot(c, d));
    return Math.max(Math.min(zoom, closest), Math.min(this.#zoomForAll, closest));
  }

  #moveTo(centre, zoom) {
    this.#place = () => this.#look(centre, zoom);
    this.#place();
  }

  #look(centre, zoom) {
    if (!this.#room[0]) return;
    this.#zoom = this.#allowed(zoom);
    this.#centre = centre.map((wanted, axis) => {
      const [low, high] = [this.whole[axis], this.whole[axis + 2]];
      const reach = Math.min((this.#room[axis] / 2 - MARGIN_PX) / this.#zoom, (high - low) / 2);
      return Math.min(Math.max(wanted, low + reach), high - reach);
    });
    this.sheet.style.transform = this.matrix;
    for (const listener of this.#listeners) listener();
  }

  #listen() {
    const on = (name, listener) =>
      this.element.addEventListener(name, listener, { passive: false });
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", (event) => this.#release(event, "end"));
    on("pointercancel", (event) => this.#release(event, "cancel"));
    on("keydown", (event) => this.#key(event));
    on("wheel", (event) => {
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.panBy(-event.deltaX, 0);
      else this.zoomBy(2 ** (-event.deltaY / 300), this.#pointOf(event));
    });
  }

  #pointOf({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #press(event) {
    if (event.button === 2) return;
    this.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#pointOf(event));
    this.#drag?.cancel(); // a second finger means a pinch
    const isForTheTool = this.#pointers.size === 1 && event.button === 0;
    this.#drag = isForTheTool ? this.tool?.begin(this.#pointOf(event), event) : null;
  }

  #move(event) {
    const [before, now] = [this.#pointers.get(event.pointerId), this.#pointOf(event)];
    if (!before) return void (this.element.style.cursor = this.tool?.cursorAt(now) ?? "");
    this.#pointers.set(event.pointerId, now);
    if (this.#drag) return this.#drag.move(now);
    const fingers = this.#pointers.size;
    this.panBy((now[0] - before[0]) / fingers, (now[1] - before[1]) / fingers);
    const other = [...this.#pointers.values()].find((point) => point !== now);
    if (!other) return;
    const spread = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
    this.zoomBy(spread(now) / spread(before), middleOf([...now, ...other]));
  }

  #release(event, how) {
    this.#pointers.delete(event.pointerId);
    this.#drag?.[how]();
    this.#drag = null;
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || this.tool?.takesKey(event)) return;
    const arrow = arrowOf(event);
    if (arrow) this.panBy(-KEY_STEP_PX * arrow[0], -KEY_STEP_PX * arrow[1]);
    else if (event.key === "PageDown" || event.key === "PageUp")
      this.panBy((event.key === "PageUp" ? 0.8 : -0.8) * this.#room[0], 0);
    else if (event.key === "+" || event.key === "=") this.zoomBy(1.5);
    else if (event.key === "-") this.zoomBy(1 / 1.5);
    else if (event.key === "0") this.showAll();
    else return;
    event.preventDefault();
  }
}
