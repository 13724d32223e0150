// The list of results, the picture shown, and correcting it.

import { BoxEditor } from "./boxes.js";
import { $, app, ask, askJson, guarded, make, notice, on, words } from "./shared.js";

let entries = [];
let shown = null;
let editor = null;
let address = null;
let ready = false;
const ownKinds = new Set();

const isBoards = () => app.state.job === "boards";
const kinds = () => [...new Set([
  ...Object.keys(app.state.kinds),
  ...(!isBoards() && Object.keys(app.state.kinds).length === 1 ? ["defective"] : []),
  ...ownKinds,
])];

export function reset() {
  entries = [];
  return show(null);
}

export async function updateList() {
  entries = app.tab === "review" ? await askJson("/queue") : app.state.feed;
  const follows = app.tab === "live" ? $("#follow").checked : !entries.some(({ id }) => id === shown?.id);
  if (follows && entries[0]?.id !== shown?.id) await show(entries[0] ?? null);
  drawList();
}

function drawList() {
  $("#list").replaceChildren(...entries.map((entry) => make(
    "li",
    { "aria-selected": entry.id === shown?.id, click: () => choose(entry) },
    make("span", {}, entry.name),
    make("b", { class: entry.outcome }, entry.headline + (entry.correction ? " ✓" : "")),
  )));
}

async function choose(entry) {
  if (app.tab === "live") $("#follow").checked = false;
  await show(entry);
  drawList();
}

function details({ result }) {
  const { board, grading } = result;
  return [
    result.error,
    result.boards_in_picture > 1 && `Board ${result.board_number} of ${result.boards_in_picture} in this picture`,
    result.label && `Class ${result.label}, score ${result.score.toFixed(2)}`,
    board?.length_mm && `${Math.round(board.length_mm)} × ${Math.round(board.width_mm)} mm`,
    grading?.rule,
    grading?.borderline,
    result.pieces?.length && `${result.pieces.length} pieces worth ${result.value}`,
    ...(result.messages ?? []),
    ...(result.reasons ?? []).map((reason) => reason.split(" (")[0]),
  ].filter(Boolean).join(" · ");
}

async function show(entry) {
  [shown, editor, ready] = [entry, null, false];
  const empty = app.tab === "review" ? "Nothing waits for review" : "No results yet";
  $("#title").replaceChildren(...(entry ? [`${entry.name}: `, make("b", { class: entry.outcome }, entry.headline)] : [empty]));
  $("#details").textContent = entry ? details(entry) : "";
  $("#tools").hidden = !entry || (entry.result.error && app.tab !== "review");
  if ($("#tools").hidden) return $("#stage").replaceChildren();
  const picture = await ask(`/pictures/${entry.id}`).then((response) => response.blob(), (error) => error);
  if (shown !== entry) return;
  if (picture instanceof Error) return $("#stage").replaceChildren(make("p", {}, picture.message));
  URL.revokeObjectURL(address);
  address = URL.createObjectURL(picture);
  if (isBoards() && !entry.result.error) {
    const defects = structuredClone(entry.correction?.defects ?? entry.result.defects);
    const room = { width: $("#stage").clientWidth - 20, height: 0.68 * innerHeight };
    editor = new BoxEditor(address, entry.result, defects, room, drawKinds);
  }
  $("#stage").replaceChildren(editor?.element ?? make("img", { src: address, alt: entry.name }));
  ready = true;
  drawKinds();
}

function drawKinds() {
  const current = editor?.kind ?? shown.correction?.label ?? shown.result.label;
  // A picture that could not be inspected takes no label; confirming takes it off the queue.
  $("#kinds").replaceChildren(...(shown.result.error ? [] : kinds()).map((kind, i) => make(
    "button",
    { "aria-pressed": kind === current, click: () => name(kind) },
    ...(i < 9 ? [make("kbd", {}, i + 1), " "] : []),
    words(kind),
  )));
}

const name = (kind) => kind && (editor ? editor.rename(kind) : save({ label: kind }));

const confirm = () => save(editor
  ? { defects: editor.defects.map(({ kind, box }) => ({ kind, box })) }
  : { label: shown?.correction?.label ?? shown?.result.label });

async function save(correction) {
  if (!ready) return; // never label a picture that the operator has not seen
  const entry = shown;
  ready = false;
  await ask(`/corrections/${entry.id}`, correction).finally(() => (ready = true));
  notice("");
  entry.correction = correction;
  const place = entries.findIndex(({ id }) => id === entry.id);
  if (app.tab === "review" && place >= 0) entries.splice(place, 1);
  await show(app.tab === "review" ? entries[place] ?? entries[0] ?? null : entry);
  drawList();
}

function move(by) {
  const next = entries[entries.findIndex(({ id }) => id === shown?.id) + by];
  return next && choose(next);
}

const KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  ArrowRight: () => editor?.step(1),
  ArrowLeft: () => editor?.step(-1),
  Delete: () => editor?.remove(),
  Backspace: () => editor?.remove(),
  Enter: confirm,
  c: () => editor && save({ defects: [] }),
};

addEventListener("keydown", guarded((event) => {
  const typing = event.target.matches("select, input:not([type=checkbox], [type=file])");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const action = KEYS[event.key] ?? (/^[1-9]$/.test(event.key) && (() => name(kinds()[event.key - 1])));
  if (app.tab === "tune" || typing || modified || !action) return;
  event.preventDefault();
  if (app.tab === "live") $("#follow").checked = false;
  return action();
}));
on("#stage", "pointerdown", () => ($("#follow").checked = false));
on("#confirm", "click", confirm);
on("#delete", "click", KEYS.Delete);
on("#clear", "click", KEYS.c);
on("#new-kind", "change", ({ target }) => {
  const kind = target.value.trim();
  target.value = "";
  target.blur();
  if (kind) ownKinds.add(kind);
  return name(kind);
});
