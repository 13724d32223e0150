// History: finding any part or board, counting a span, and exporting it.

import { button, facts, field, fill, form, h, redrawn, select } from "../lib/dom.js";
import { link, remember } from "../lib/route.js";
import { address, get, latestOnly, poll } from "../lib/server.js";
import {
  badge,
  banner,
  capital,
  counted,
  dayAndClock,
  dayAndMinute,
  number,
  percent,
  sum,
} from "../lib/words.js";
import { boardLists, why } from "../picture/details.js";
import { loadPictures, viewer } from "../picture/viewer.js";

const SPANS = [
  ["all", "Any time"],
  ["shift", "This shift"],
  ["last_shift", "The shift before"],
  ["today", "Today"],
  ["yesterday", "Yesterday"],
  ["between", "Between…"],
];
const RESULTS = [
  ["", "Any result"],
  ["*", "All that did not pass"],
];
const PAUSE_MS = 2000;
const TYPING_MS = 250;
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

function filterForm(route, onchange) {
  let typing;
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(onchange, TYPING_MS);
  };
  const name = h("input", {
    type: "search",
    value: route.name,
    placeholder: "All or part of it",
    oninput,
  });
  const span = select(SPANS, route.span, { onchange });
  const [since, until] = [route.since, route.until].map((value) =>
    h("input", { type: "datetime-local", value, onchange }),
  );
  const result = select(RESULTS, route.result, { onchange });
  const between = h("div.row", field("From", since), field("To", until));

  function offer(headlines) {
    const known = [...result.options].map((option) => option.value);
    result.append(
      ...headlines
        .filter((text) => !known.includes(text))
        .map((text) => h("option", { value: text }, capital(text))),
    );
  }
  function values() {
    between.hidden = span.value !== "between";
    return {
      name: name.value,
      span: span.value,
      since: since.value,
      until: until.value,
      result: result.value,
    };
  }
  offer(route.result ? [route.result] : []);
  result.value = route.result ?? "";
  return {
    element: form(
      onchange,
      field("Name", name),
      field("When", span),
      between,
      field("Result", result),
    ),
    values,
    offer,
  };
}

function countsOf({ span, totals, isNarrowed }) {
  if (!totals) return null;
  const all = sum(totals.map((total) => total.number));
  const [since, until] = span.map((time) => time && dayAndMinute(time));
  const when =
    [since && ` from ${since}`, until && ` to ${until}`].filter(Boolean).join("") || " at any time";
  const one = (total) =>
    h(
      "li",
      badge(total.fate, total.headline),
      h("b", number(total.number)),
      h("span.muted", percent(total.number, all)),
    );
  return [
    h("h2", `${number(all)} inspected${when}${isNarrowed ? ", whatever their result" : ""}`),
    h("ul.totals.across", totals.map(one)),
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

function asJudged(result, pictures, close) {
  const view = viewer(result, pictures);
  const { decision } = result;
  const review =
    pictures.picture &&
    h(
      "a.button",
      { href: link({ screen: "review", model: result.model, id: result.id }) },
      decision ? "Change the decision" : "Correct it in Review",
    );
  return [
    h(
      "div.row",
      button("← Back to the list", close, { class: "back" }),
      h("h2.name", result.name),
      badge(result.fate, result.headline),
    ),
    why(result),
    decision &&
      banner(
        "listed",
        `${result.is_decided_itself ? "Since then," : "On another result with the same picture,"} ${decision.by || "a person"} decided: ${decision.in_words}`,
        h("span", dayAndMinute(decision.time)),
      ),
    view.element,
    boardLists(result, view.stage),
    facts([
      ["Judged", dayAndClock(result.time)],
      ["Model", `${result.model}, version ${result.model_hash}`],
      ...result.facts,
    ]),
    h(
      "div.row",
      review,
      pictures.picture &&
        h(
          "a.button",
          { href: `/results/${result.id}/picture`, download: result.name },
          "Save the picture",
        ),
    ),
  ];
}
