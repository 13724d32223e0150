// Live: a wall display. It always shows the newest result, and nothing is labelled here.

import { confirm } from "../../lib/dialogs.js";
import { button, card, facts, fill, h, redrawn, relisted, table } from "../../lib/dom.js";
import { link } from "../../lib/route.js";
import { get, poll, send, Unreachable } from "../../lib/server.js";
import { chooser, picturesAmong, takeDrops, uploader } from "../../lib/uploads.js";
import {
  ago,
  badge,
  capital,
  clock,
  dayAndMinute,
  minute,
  number,
  sign,
  sum,
  totalItems,
} from "../../lib/words.js";
import { boardLists, why } from "../../picture/details.js";
import { loadPictures, viewer } from "../../picture/viewer.js";
import { trend } from "./trend.js";

const PAUSE_MS = 400;
const STALE_S = 120;
const HOLD_MS = 1500;

export function liveScreen({ route: { model }, station, signal }) {
  const [tile, reasons, picture] = [h("div"), h("div.stack"), h("div.stack.picture")];
  const [shift, order, heldBack, latest] = [h("section.card"), orderCard(), h("div"), h("ol.rows")];
  const recent = card("Latest", heldBack, latest);
  const isHeld = heldStill(recent);
  const showTile = redrawn(tile, verdictTile);
  const showShift = redrawn(shift, shiftCounts);
  const showHeldBack = redrawn(heldBack, lastHeldBack);
  const showLatest = relisted(latest, (row) => h("li", rowLink(row)));
  const sending = station.state.line_model ? null : inspecting(model, station);
  let shown = null;

  async function update() {
    const live = await get(["models", model, "live"]).catch((error) => {
      showTile({ isLost: true });
      if (!(error instanceof Unreachable)) throw error;
    });
    if (!live) return;
    const [newest] = live.latest;
    if (newest && newest.id !== shown?.id) await show(newest.id);
    if (!picture.firstChild) fill(picture, nothingYet(station.state));
    const hasProblem = station.state.problems.length > 0;
    showTile(
      newest
        ? { row: newest, age: ago(live.age_s), isStale: live.age_s > STALE_S || hasProblem }
        : {},
    );
    showShift({ shift: live.shift, totals: live.totals, trend: live.trend });
    order.show(station.state.job === "boards" ? live.order : []);
    recent.hidden = !newest;
    if (isHeld()) return;
    showHeldBack(live.last_held_back);
    showLatest(live.latest);
  }

  async function show(id) {
    const result = await get(["results", id]);
    const view = viewer(result, await loadPictures(result));
    shown = result;
    fill(picture, view.element, boardLists(result, view.stage));
    const isPlainPass = result.headline === "pass";
    fill(
      reasons,
      why(isPlainPass ? { ...result, flaw: "Like the good parts" } : result),
      facts(result.facts),
    );
  }

  poll(signal, PAUSE_MS, update);
  const element = h(
    "div.live",
    h(
      "section.now",
      { "aria-label": "The newest result" },
      h("div.stack.verdict", tile, reasons),
      picture,
    ),
    h("div.shift", shift, order.element, sending?.element, recent),
  );
  return { element: sending ? takeDrops(element, sending.take) : element };
}

/** An old pass must never look like this moment's. */
function verdictTile({ row, age, isStale, isLost }) {
  if (!row) return h("div.tile.stale", h("strong", isLost ? "No connection" : "No result yet"));
  return h(
    `div.tile.${isStale ? "stale" : row.fate}`,
    isStale && h("p", "The last result was"),
    h("strong", { "--letters": row.headline.length }, sign(row.fate), capital(row.headline)),
    h("p", h("b", row.name)),
    h("p", `${clock(row.time)}, ${age}`),
  );
}

function nothingYet({ model, line_model }) {
  if (line_model === model) return h("p.empty", "Waiting for the first picture from the line.");
  return h(
    "p.empty",
    `The model ${model} has judged nothing yet.`,
    !line_model && " Drop pictures on this page to try it.",
  );
}

function shiftCounts({ shift: [since, until], totals, trend: quarters }) {
  const all = sum(totals.map((total) => total.number));
  return [
    h("h2", `This shift, ${minute(since)} to ${minute(until)}`, h("span", `${number(all)} in all`)),
    all
      ? [h("ul.totals", totalItems(totals)), trend(quarters)]
      : h("p.muted", `Nothing has been inspected since ${dayAndMinute(since)}.`),
  ];
}

function orderCard() {
  const startAnew = async () => {
    const said = [
      "The count of every product goes back to nothing, and the same quantities are cut again.",
    ];
    if (await confirm("Start a new order?", said, "Start a new order"))
      await send("/order/new", { method: "POST" });
  };
  const row = ({ product, planned, quantity }) => [
    product,
    `${number(planned)} of ${number(quantity)}`,
  ];
  const counts = h("div");
  const showCounts = redrawn(counts, (lines) => table(["Product", "Pieces"], lines.map(row)));
  const element = card(["The order", button("Start a new order…", startAnew)], counts);
  element.hidden = true;
  const show = (lines) => {
    element.hidden = !lines.length;
    showCounts(lines);
  };
  return { element, show };
}

function lastHeldBack(row) {
  return (
    row &&
    h(
      "div.held-back",
      h("h3", "The last that did not pass"),
      rowLink(row),
      row.cause && h("small", capital(row.cause)),
    )
  );
}

function rowLink({ id, time, name, fate, headline }) {
  return h(
    "a.entry",
    { href: link({ screen: "history", id }) },
    h("time", clock(time)),
    h("span.name", h("bdi", name)),
    badge(fate, headline),
  );
}

/** A list must not move away under a hand that is reaching for it. */
function heldStill(element) {
  let until = 0;
  for (const name of ["pointermove", "pointerdown", "focusin"]) {
    element.addEventListener(name, () => (until = performance.now() + HOLD_MS));
  }
  return () => performance.now() < until;
}

/** For a station without a camera or folder of its own. */
function inspecting(model, station) {
  const { element, upload } = uploader();
  const url = `/inspect/${encodeURIComponent(model)}/batch?each_board=true`;
  const inspect = (pictures) => {
    const body = new FormData();
    for (const { file } of pictures) body.append("files", file, file.name);
    return send(url, { method: "POST", body }).then(() => "inspected");
  };
  // The frames and faces of a board must go together.
  const take = (chosen) =>
    station.state.joins ? inspect(picturesAmong(chosen)) : upload(chosen, (one) => inspect([one]));
  return {
    take,
    element: h(
      "div.card.sending",
      h("div.row", chooser("Inspect pictures…", take), h("small", "or drop them here")),
      element,
    ),
  };
}
