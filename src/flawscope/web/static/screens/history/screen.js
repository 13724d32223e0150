// History: finding any part or board, counting a span, and exporting it.

import { button, fill, h, redrawn } from "../../lib/dom.js";
import { remember } from "../../lib/route.js";
import { address, get, latestOnly, poll } from "../../lib/server.js";
import {
  badge,
  capital,
  counted,
  dayAndClock,
  dayAndMinute,
  number,
  sum,
  totalItems,
} from "../../lib/words.js";
import { loadPictures } from "../../picture/viewer.js";
import { asJudged } from "./as_judged.js";
import { filterForm } from "./filters.js";

const PAUSE_MS = 2000;
const MOST_IN_A_ZIP = 50_000;

export function historyScreen({ route, signal }) {
  const filters = filterForm(route, () => Promise.all([choose(null), search()]));
  const [summary, exports, newer, rows, foot] = [
    h("div"),
    h("div.row"),
    h("div"),
    h("ol.rows"),
    h("div.row", { role: "status" }),
  ];
  const detail = h("section.card.detail", { "aria-label": "The chosen result" });
  const element = h(
    "div.history",
    h("section.card", filters.element, summary, exports),
    h("div.found", h("section.card", { "aria-label": "Results" }, newer, rows, foot), detail),
  );
  const showSummary = redrawn(summary, countsOf);
  const showExports = redrawn(exports, exportLinks);
  const showNewer = redrawn(
    newer,
    (isSo) => isSo && button("There are newer results. Show them", search),
  );
  const wanted = () => ({ model: route.model, ...filters.values() });
  const findRows = latestOnly((before) => get(["history"], { ...wanted(), before }));
  const findOne = latestOnly(async (id) => {
    const result = await get(["results", id]);
    return [result, await loadPictures(result)];
  });
  let [countedAtSearch, chosenId] = [null, null];

  async function search() {
    remember(filters.values());
    countedAtSearch = null;
    try {
      await Promise.all([findRows().then((page) => list(page, true)), recount()]);
    } catch (error) {
      fill(rows);
      fill(foot, h("p.complaint", error.message));
    }
  }

  function list(page, isFirst) {
    if (isFirst) fill(rows);
    rows.append(
      ...page.rows.map((row) =>
        h(
          "li",
          entry(row, row.id === chosenId, () => choose(row.id)),
        ),
      ),
    );
    const more = async () => list(await findRows(page.rows.at(-1).id), false);
    if (page.has_more)
      fill(
        foot,
        `The newest ${number(rows.children.length)} are shown.`,
        button("Show more", more),
      );
    else
      fill(
        foot,
        h(
          "p.muted",
          rows.children.length
            ? `${counted(rows.children.length, "result")} in all.`
            : "No result fits this search.",
        ),
      );
  }

  async function count() {
    const asked = wanted();
    const { span, totals } = await get(["history", "counts"], asked).catch((error) =>
      error.status === 400 ? {} : Promise.reject(error),
    );
    const all = sum((totals ?? []).map((total) => total.number));
    showSummary(asked.name ? {} : { span, totals, isNarrowed: Boolean(asked.result) });
    showExports(
      totals
        ? { asked, fitsInAZip: all <= MOST_IN_A_ZIP || Boolean(asked.name || asked.result) }
        : {},
    );
    filters.offer((totals ?? []).map((total) => total.headline));
    countedAtSearch ??= all;
    showNewer(all > countedAtSearch);
  }

  async function choose(id) {
    remember({ id: (chosenId = id) });
    for (const row of rows.querySelectorAll("button"))
      row.ariaCurrent = row.dataset.id === id ? "true" : null;
    element.classList.toggle("has-choice", Boolean(id));
    if (id)
      fill(
        detail,
        asJudged(...(await findOne(id)), () => choose(null)),
      );
    else fill(detail, h("p.empty", "Choose a result to see it as it was judged."));
  }

  const recount = poll(signal, PAUSE_MS, count);
  search();
  choose(route.id ?? null);
  return { element };
}

function countsOf({ span, totals, isNarrowed }) {
  if (!totals) return null;
  const all = sum(totals.map((total) => total.number));
  const [since, until] = span.map((time) => time && dayAndMinute(time));
  const when =
    [since && ` from ${since}`, until && ` to ${until}`].filter(Boolean).join("") || " at any time";
  return [
    h("h2", `${number(all)} inspected${when}${isNarrowed ? ", whatever their result" : ""}`),
    h("ul.totals.across", totalItems(totals)),
  ];
}

function exportLinks({ asked, fitsInAZip }) {
  return (
    asked && [
      h(
        "a.button.main",
        { href: address(["history", "report"], asked), target: "_blank" },
        "Report to sign",
      ),
      h(
        "a.button",
        { href: address(["history", "spreadsheet"], asked), download: "" },
        "Spreadsheet",
      ),
      fitsInAZip &&
        h(
          "a.button",
          { href: address(["history", "pictures"], asked), download: "" },
          "Zip with pictures",
        ),
      h("span.muted", "of all that this search finds"),
    ]
  );
}

function entry(
  { id, time, name, fate, headline, cause, decision, needs_review },
  isChosen,
  onclick,
) {
  const since = decision ? `Decided: ${decision}` : needs_review && "Waits for review";
  return button(
    [
      h("time", dayAndClock(time)),
      h("span.name", h("bdi", name)),
      badge(fate, headline),
      (cause || since) && h("small", [capital(cause), since].filter(Boolean).join(" · ")),
    ],
    onclick,
    { class: "entry", "data-id": id, "aria-current": isChosen ? "true" : null },
  );
}
