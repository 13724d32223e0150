// Scores beside thresholds: a row of bars for each set of scores.

import { h } from "../../lib/dom.js";
import { capital, number } from "../../lib/words.js";

const BINS = 48;

/** Far-off scores are gathered in the last bar, or the part that matters would be a sliver. */
export function rangeOf({ scores, review_above, fail_above }) {
  const lowest = Object.values(scores)
    .flat()
    .reduce((least, score) => Math.min(least, score), review_above);
  const reach = Math.max(fail_above - lowest, 0.1);
  return [Math.floor(10 * lowest) / 10, Math.ceil(10 * (fail_above + reach)) / 10];
}

export function histogram(scores, [low, high], lines) {
  const shareOf = (score) => Math.min(Math.max((score - low) / (high - low), 0), 1);
  const row = ([name, values]) => {
    const counts = Array(BINS).fill(0);
    for (const value of values) counts[Math.min(Math.floor(BINS * shareOf(value)), BINS - 1)] += 1;
    const most = Math.max(...counts);
    // By the root, so that a single part still shows beside hundreds.
    return [
      h("h3", `${capital(name)} (${number(values.length)})`),
      h(
        "div.bars.listed",
        counts.map((count) => h("span", { "--share": Math.sqrt(count / most) })),
      ),
    ];
  };
  const line = ([name, score], place) =>
    h(
      `div.line-at.line-${place}.${shareOf(score) < 0.2 ? "at-the-left" : ""}`,
      { "--share": shareOf(score) },
      h("span", name),
    );
  const sets = Object.entries(scores).filter(([, values]) => values.length);
  return (
    sets.length > 0 &&
    h(
      "div.histogram",
      { role: "img", "aria-label": "The scores, against the thresholds" },
      sets.map(row),
      lines.map(line),
      h(
        "div.axis",
        [low, (low + high) / 2, high].map((score) => h("span", score.toFixed(2))),
      ),
    )
  );
}
