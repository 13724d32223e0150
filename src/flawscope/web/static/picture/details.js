// What stands beside a picture: why it has its result, and a board's defects and cuts.

import { button, h, table } from "../lib/dom.js";
import { capital, counted } from "../lib/words.js";
import { middleOf } from "./stage.js";

export function why({ flaw, size, reasons }) {
  return h(
    "div.why",
    flaw && h("p.flaw", capital(flaw), size && h("span", size)),
    reasons.map((reason) => h("p", reason)),
  );
}

export function swatch(colour) {
  return h("span.swatch", { "--colour": colour });
}

/** Choosing a defect brings it into view. */
export function boardLists(result, stage) {
  if (!result.picture_size || !(result.marks.length || result.pieces)) return null;
  const place = (mark) => (mark.along_mm === undefined ? "–" : `${Math.round(mark.along_mm)} mm`);
  const row = (mark, index) => [
    button(
      [swatch(mark.colour), `${index + 1} ${mark.label}`],
      () => stage?.showAcross(middleOf(mark.box)),
      { class: "plain" },
    ),
    place(mark),
    mark.size,
    mark.deciding && h("strong", "★ Decides"),
  ];
  const cut = ({ product, start_mm, end_mm }) => [
    product,
    ...[start_mm, end_mm].map((mm) => `${Math.round(mm)} mm`),
  ];
  const rows = result.marks.map(row);
  const decidingFirst = rows.toSorted((a, b) => Boolean(b[3]) - Boolean(a[3]));
  return h(
    "div.lists",
    rows.length > 0 &&
      list(counted(rows.length, "defect"), table(["Defect", "At", "Size", "Grade"], decidingFirst)),
    result.pieces &&
      list(
        counted(result.pieces.length, "piece"),
        result.pieces.length > 0 && table(["Product", "From", "To"], result.pieces.map(cut)),
      ),
  );
}

function list(title, content) {
  return h(
    "div.list",
    h("h3", title),
    h("div.scrolls", { tabindex: 0, role: "group", "aria-label": title }, content),
  );
}
