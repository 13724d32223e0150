// Making elements. Text is only ever set as text, so no name can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** h("button.main", { onclick, disabled: true }, "Save") */
export function h(tagAndClasses, ...rest) {
  return build((tag) => document.createElement(tag), tagAndClasses, rest);
}

export function svg(tagAndClasses, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), tagAndClasses, rest);
}

function build(create, tagAndClasses, rest) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (typeof value === "boolean" && !name.startsWith("aria-"))
      element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, rest);
}

/** Replaces the children. Lists are flattened, and whatever is false or absent is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Gives a function that redraws an element, but only when its data has changed. */
export function redrawn(element, draw) {
  let drawn;
  return (data) => {
    const now = JSON.stringify(data);
    if (now !== drawn) fill(element, draw(data));
    drawn = now;
  };
}

/** The same for a list: an item that has not changed keeps its element, focus and clicks. */
export function relisted(element, draw) {
  let drawn = new Map();
  return (items) => {
    const keys = items.map((item) => JSON.stringify(item));
    const now = new Map(keys.map((key, place) => [key, drawn.get(key) ?? draw(items[place])]));
    for (const [key, child] of drawn) if (!now.has(key)) child.remove();
    [...now.values()].forEach((child, place) => {
      if (element.children[place] !== child)
        element.insertBefore(child, element.children[place] ?? null);
    });
    drawn = now;
  };
}

/** The properties of a button that may be clicked quickly again and again. */
export const REPEATS = { class: "repeats" };

export function button(text, onclick, properties = {}) {
  return h("button", { type: "button", onclick, ...properties }, text);
}

export function mainButton(text, onclick, properties = {}) {
  return button(text, onclick, { class: "main", ...properties });
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

/** A field of the type "number" would drop a decimal comma, and so read 8,5 as 85. */
export function numberInput(properties) {
  return h("input.short", { inputmode: "decimal", autocomplete: "off", ...properties });
}

/** NaN if it holds no number. */
export function numberIn(input) {
  return Number(input.value.trim().replace(",", ".") || NaN);
}

export function select(options, chosen, properties = {}) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", properties, options.map(option));
}

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    return onsubmit();
  };
  return h("form.row", { onsubmit: submit, novalidate: true }, children);
}

export function card(title, ...children) {
  return h("section.card", h("h2", title), children);
}

export function table(heads, rows) {
  const cells = ([first, ...others]) => [
    h("th", { scope: "row" }, first),
    others.map((cell) => h("td", cell)),
  ];
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        heads.map((head) => h("th", { scope: "col" }, head)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
}

export function facts(pairs) {
  return h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}
