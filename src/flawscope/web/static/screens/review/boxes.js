// The boxes on a board as they are being edited, with undo and redo.

/** A box is { kind, box }. One that has just been drawn may have no kind yet. */
export class Boxes {
  selected = null;
  #states;
  #now = 0;
  #listeners = [];

  constructor(boxes) {
    this.#states = [boxes];
  }

  get all() {
    return this.#states[this.#now];
  }

  get hasEdits() {
    return JSON.stringify(this.all) !== JSON.stringify(this.#states[0]);
  }

  get canUndo() {
    return this.#now > 0;
  }

  get canRedo() {
    return this.#now < this.#states.length - 1;
  }

  onChange(listener) {
    this.#listeners.push(listener);
  }

  select(index) {
    this.selected = index;
    for (const listener of this.#listeners) listener();
  }

  add(box) {
    this.#commit([...this.all, box], this.all.length);
  }

  change(index, changes) {
    this.#commit(this.all.with(index, { ...this.all[index], ...changes }), index);
  }

  remove(index) {
    this.#commit(this.all.toSpliced(index, 1), null);
  }

  removeAll() {
    this.#commit([], null);
  }

  undo() {
    if (this.canUndo) this.#now -= 1;
    this.select(null);
  }

  redo() {
    if (this.canRedo) this.#now += 1;
    this.select(null);
  }

  #commit(boxes, selected) {
    this.#states = [...this.#states.slice(0, ++this.#now), boxes];
    this.select(selected);
  }
}
