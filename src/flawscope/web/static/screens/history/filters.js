// The search: by name, by time and by result.

import { field, form, h, select } from "../../lib/dom.js";
import { capital } from "../../lib/words.js";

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
const TYPING_MS = 250;

export function filterForm(route, onchange) {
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
