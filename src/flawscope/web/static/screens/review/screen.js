// Review: people decide what the model could not. Only what was chosen, and seen, is ever saved.

import { choose } from "../../lib/dialogs.js";
import { button, fill, h } from "../../lib/dom.js";
import { remember } from "../../lib/route.js";
import { get, latestOnly, post } from "../../lib/server.js";
import { banner } from "../../lib/words.js";
import { loadPictures } from "../../picture/viewer.js";
import { desk } from "./desk.js";
import { kindsOf } from "./kinds.js";
import { queue } from "./queue.js";

export function reviewScreen({ route, station, signal }) {
  const [work, saved, overtaken] = [
    h("div.work"),
    h("div.row.saved", { role: "status" }),
    h("div", { role: "status" }),
  ];
  const kinds = kindsOf(route.model, () => list.refresh());
  const list = queue({
    route,
    signal,
    onRows,
    onChosen: leaveFor,
    mayLeave,
    onOtherPile: () => open(null),
  });
  const load = latestOnly(async (id) => {
    const result = id && (await get(["results", id]));
    return [result, result && (await loadPictures(result))];
  });
  let [shownId, shown] = [route.id ?? null, null];

  async function open(id) {
    shown?.lock();
    shownId = id;
    const [result, pictures] = await load(id).catch((error) => {
      [shownId, shown] = [null, null];
      fill(work);
      throw error;
    });
    remember({ id });
    list.mark(id);
    fill(overtaken);
    shown =
      result &&
      desk({
        result,
        pictures,
        kinds,
        save: (correction) => save(result, correction),
        withdraw: () => takeBack(result, null),
        step,
      });
    fill(work, shown?.element ?? h("p.empty", list.whyEmpty()));
    shown?.focus();
  }

  /** The picture never changes by itself, or a click could land on one that nobody has seen. */
  async function onRows(rows, known) {
    kinds.update(known);
    // Not awaited: an opening that another overtakes never ends, and the queue would wait for it.
    if (!shownId && (rows.length || !work.firstChild)) return void open(rows[0]?.id ?? null);
    const waited = shown;
    if (
      !waited?.result.needs_review ||
      waited.isLocked() ||
      rows.some(({ id }) => id === shownId) ||
      overtaken.firstChild
    )
      return;
    const { decision } = await get(["results", shownId]);
    if (!decision || shown !== waited || waited.isLocked()) return;
    const goOn = button("Go to the next", () => leaveFor(list.after(shownId)));
    fill(
      overtaken,
      banner(
        "review",
        `${decision.by || "Someone else"} has just decided this one: ${decision.in_words}`,
        goOn,
      ),
    );
  }

  async function mayLeave() {
    if (!shown?.hasEdits()) return true;
    const choice = await choose(
      "Save your changes?",
      [`The boxes on ${shown.result.name} have been changed.`],
      ["Keep editing", "Discard them", "Save them"],
    );
    if (choice !== "Save them") return choice === "Discard them";
    const correction = await shown.correction();
    return Boolean(correction && (await decide(shown.result, correction)));
  }

  async function leaveFor(id) {
    if (await mayLeave()) await open(id);
  }

  function step(by) {
    const id = list.beside(shownId, by);
    return id && leaveFor(id);
  }

  /** Gives the result with its new decision, or null if another's was let stand. */
  async function decide(result, correction, seen = result.decision?.seen ?? null) {
    try {
      const decided = await post(["results", result.id, "decide"], {
        correction,
        seen,
        by: list.person(),
      });
      fill(
        saved,
        `${result.name} is saved as: ${decided.decision.in_words}.`,
        button("Take it back", () => takeBack(decided, result.decision)),
      );
      return decided;
    } catch (error) {
      if (error.status !== 409) throw error;
      const theirs = (await get(["results", result.id])).decision;
      const choice = await choose(
        "Already decided",
        [error.message],
        ["Keep theirs", "Replace it with mine"],
      );
      return choice === "Keep theirs" ? null : decide(result, correction, theirs?.seen ?? null);
    }
  }

  async function save(result, correction) {
    const next = result.needs_review ? list.after(result.id) : result.id;
    await decide(result, correction);
    station.refresh();
    await list.refresh();
    await open(next ?? list.after(result.id));
  }

  async function takeBack(decided, earlier) {
    if (!(await mayLeave())) return;
    if (earlier) await decide(decided, earlier.correction);
    else await post(["results", decided.id, "withdraw"], { seen: decided.decision.seen });
    fill(saved, `The decision on ${decided.name} is taken back.`);
    await Promise.all([open(decided.id), list.refresh()]);
  }

  addEventListener(
    "keydown",
    (event) => {
      const isTyping = event.target.matches("input:not([type=checkbox]), select");
      if (!isTyping && !document.querySelector("dialog[open]")) return shown?.key(event);
    },
    { signal },
  );
  if (shownId) open(shownId);
  const element = h("div.reviewing", list.element, h("div.stack", overtaken, work, saved));
  return { element, mayLeave, hasEdits: () => shown?.hasEdits() };
}
