// A shift by the quarter of an hour: how many came, and what share did not pass.

import { h } from "../../lib/dom.js";
import { FATES, minute, number, percent, sum } from "../../lib/words.js";

const HELD_BACK = ["rejected", "review", "not_judged"];

export function trend(quarters) {
  const all = quarters.map(({ fates }) => sum(Object.values(fates)));
  const held = quarters.map(({ fates }) => sum(HELD_BACK.map((fate) => fates[fate] ?? 0)));
  const shares = held.map((count, place) => (all[place] ? count / all[place] : 0));
  const worst = shares.indexOf(Math.max(...shares));
  const marks = [0, Math.floor(quarters.length / 2), quarters.length - 1].map((place) =>
    h("span", minute(quarters[place].start)),
  );
  return h(
    "div.trend",
    bars(
      "Inspected each quarter of an hour",
      `peak ${number(Math.max(...all))}`,
      all,
      "listed",
      quarters,
    ),
    bars(
      "Share that did not pass",
      held[worst]
        ? `peak ${percent(held[worst], all[worst])}, at ${minute(quarters[worst].start)}`
        : "none",
      shares,
      "rejected",
      quarters,
    ),
    h("div.axis", { "aria-hidden": true }, marks),
  );
}

function bars(title, peak, values, look, quarters) {
  const highest = Math.max(...values) || 1;
  const bar = (value, place) =>
    h("span", { "--share": value / highest, title: inWords(quarters[place]) });
  return [
    h("h3", title, h("span.muted", peak)),
    h(`div.bars.${look}`, { role: "img", "aria-label": `${title}: ${peak}` }, values.map(bar)),
  ];
}

function inWords({ start, fates }) {
  const counts = Object.entries(fates).map(
    ([fate, count]) => `${number(count)} ${FATES[fate].words.toLowerCase()}`,
  );
  return `From ${minute(start)}: ${counts.join(", ") || "none"}`;
}
