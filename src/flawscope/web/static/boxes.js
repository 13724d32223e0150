// A board's picture with boxes that can be drawn, selected, renamed and deleted.

import { app, make, words } from "./shared.js";

export class BoxEditor {
  constructor(address, result, defects, room, onSelect) {
    Object.assign(this, { defects, onSelect, selected: -1, kind: Object.keys(app.state.kinds)[0] });
    const [width, height] = result.size;
    const [mmX, mmY] = result.mm_per_px ?? [1, 1];
    // True to shape. A long board is fitted across, and scrolls along.
    const [wide, high] = [width * mmX, height * mmY];
    const fit = Math.max(Math.min(room.width / wide, room.height / high), 180 / Math.min(wide, high));
    this.zoom = [fit * mmX, fit * mmY];
    this.limits = [width, height];
    const size = { width: wide * fit, height: high * fit };
    this.layer = make("g");
    this.element = make("svg", size, make("image", { ...size, href: address, preserveAspectRatio: "none" }), this.layer);
    this.element.addEventListener("pointerdown", (event) => this.#drag(event));
    this.#draw();
  }

  select(index) {
    this.selected = index;
    this.kind = this.defects[index]?.kind ?? this.kind;
    this.#draw();
    this.onSelect();
  }

  step(by) {
    const count = this.defects.length;
    if (count) this.select((Math.max(this.selected, by < 0 ? 0 : -1) + by + count) % count);
    this.layer.querySelector(".selected")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  rename(kind) {
    this.kind = kind;
    if (this.selected >= 0) this.defects[this.selected] = { kind, box: this.defects[this.selected].box };
    this.select(this.selected);
  }

  remove() {
    if (this.selected >= 0) this.defects.splice(this.selected, 1);
    this.select(-1);
  }

  #point(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const point = [(event.clientX - left) / this.zoom[0], (event.clientY - top) / this.zoom[1]];
    return point.map((value, axis) => Math.min(Math.max(value, 0), this.limits[axis]));
  }

  #drag(down) {
    const [x0, y0] = this.#point(down);
    const clicked = Number(down.target.dataset.index ?? -1);
    const index = this.defects.length;
    const done = new AbortController();
    const listen = (type, handler) => window.addEventListener(type, handler, { signal: done.signal });
    listen("pointermove", (move) => {
      if (Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 5) return;
      const [x1, y1] = this.#point(move);
      const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
      this.defects[index] = { kind: this.kind, box };
      this.#draw();
    });
    listen("pointerup", () => {
      done.abort();
      this.select(this.defects[index] ? index : clicked);
    });
  }

  #draw() {
    this.layer.replaceChildren(...this.defects.flatMap(({ kind, box, score }, index) => {
      const [x, y, right, bottom] = box.map((value, i) => value * this.zoom[i % 2]);
      const stroke = `rgb(${app.state.kinds[kind] ?? [60, 60, 60]})`;
      const look = { stroke, class: index === this.selected ? "selected" : "", "data-index": index };
      return [
        make("rect", { x, y, width: right - x, height: bottom - y, ...look }),
        make("text", { x, y: y < 20 ? bottom + 15 : y - 6, stroke }, `${words(kind)} ${score?.toFixed(2) ?? ""}`),
      ];
    }));
  }
}
