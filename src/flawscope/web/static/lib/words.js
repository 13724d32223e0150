// Figures, times and fates as people read them. Times come in the station's own zone, and stay so.

import { h } from "./dom.js";

/** Each has a sign of its own, so that none is told by its colour alone. */
export const FATES = {
  accepted: { sign: "✓", words: "Accepted" },
  listed: { sign: "•", words: "Listed" },
  review: { sign: "?", words: "For review" },
  rejected: { sign: "✕", words: "Rejected" },
  not_judged: { sign: "–", words: "Not judged" },
};
/** The states of connections and of a rig's findings look like these fates. */
export const LOOKS = {
  good: "accepted",
  note: "listed",
  doubtful: "review",
  improve: "review",
  bad: "rejected",
  unused: "not_judged",
};

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const number = (value) => value.toLocaleString("en");
export const counted = (count, thing) => `${number(count)} ${thing}${count === 1 ? "" : "s"}`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const clock = (time) => time.slice(11, 19);
export const minute = (time) => time.slice(11, 16);
export const dayAndMinute = (time) => `${time.slice(0, 10)} ${minute(time)}`;
export const dayAndClock = (time) => `${time.slice(0, 10)} ${clock(time)}`;

/** A share is never rounded to all or to nothing. */
export function percent(part, whole) {
  const share = (100 * part) / whole;
  if (share > 0 && share < 0.1) return "under 0.1%";
  if (share > 99.9 && share < 100) return "over 99.9%";
  return `${share.toFixed(1)}%`;
}

export function ago(seconds) {
  if (seconds < 60) return "just now";
  if (seconds < 7200) return `${counted(Math.floor(seconds / 60), "minute")} ago`;
  if (seconds < 172_800) return `${counted(Math.floor(seconds / 3600), "hour")} ago`;
  return `${counted(Math.floor(seconds / 86_400), "day")} ago`;
}

export function sign(fate) {
  return h("span.sign", { "aria-hidden": true }, FATES[fate].sign);
}

export function badge(fate, text) {
  return h(`span.badge.${fate}`, sign(fate), capital(text));
}

export function banner(fate, title, ...content) {
  return h(`div.banner.${fate}`, h("strong", sign(fate), title), content);
}

/** The items of a list: each result with its count and its share. */
export function totalItems(totals) {
  const all = sum(totals.map((total) => total.number));
  return totals.map((total) =>
    h(
      "li",
      badge(total.fate, total.headline),
      h("b", number(total.number)),
      h("span.muted", percent(total.number, all)),
    ),
  );
}
