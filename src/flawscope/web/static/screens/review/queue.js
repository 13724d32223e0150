// The piles of what waits for review, and of what has been decided.

import { confirm } from "../../lib/dialogs.js";
import { button, field, h, relisted } from "../../lib/dom.js";
import { remember } from "../../lib/route.js";
import { address, get, poll, post, send } from "../../lib/server.js";
import { chooser, takeDrops, uploader } from "../../lib/uploads.js";
import { badge, capital, counted, dayAndMinute, number } from "../../lib/words.js";

const PILES = {
  doubtful: { title: "Doubtful", empty: "Nothing waits for review." },
  to_label: {
    title: "To label",
    empty: "No picture waits to be labelled. Add some below, to teach the model.",
  },
  not_judged: { title: "Not judged", empty: "Nothing waits that could not be judged." },
  decided: { title: "Decided", empty: "Nothing has been decided yet." },
};
const UPLOADED = {
  added: "added",
  waiting: "waiting already",
  decided: "decided already (see Decided)",
};
const PAUSE_MS = 1000;
const PAGE = 50;
const PERSON = "flawscope-person";

export function queue({ route, signal, onRows, onChosen, mayLeave, onOtherPile }) {
  const { model } = route;
  let [pile, limit, rows, latest, markedId] = [
    route.pile in PILES ? route.pile : null,
    PAGE,
    [],
    null,
    null,
  ];
  const tabs = Object.entries(PILES).map(([name, { title }]) =>
    button([title, h("span.count")], () => changePile(name), { "data-pile": name }),
  );
  const [list, shown] = [h("ol.rows"), h("span.muted")];
  const showRows = relisted(list, (row) =>
    h(
      "li",
      entry(row, () => onChosen(row.id)),
    ),
  );
  const more = button("Show more", () => refresh((limit += PAGE)));
  const setAside = button("Set all aside…", setPileAside);
  const newestFirst = h("input", {
    type: "checkbox",
    checked: route.newest === "first",
    onchange: () => changePile(pile),
  });
  const person = h("input", {
    value: sessionStorage.getItem(PERSON) ?? localStorage.getItem(PERSON),
    maxlength: 60,
    oninput: keepPerson,
  });
  const sending = uploader();

  /** A window keeps its own name, and a new one starts with the latest. */
  function keepPerson() {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(PERSON, person.value);
  }

  async function update() {
    const ask = (wanted) =>
      get(["models", model, "queue"], { pile: wanted, limit, newest_first: newestFirst.checked });
    let asked = pile ?? "doubtful";
    latest = await ask(asked);
    if (!pile) {
      pile = ["doubtful", "to_label", "not_judged"].find((name) => latest.counts[name]) ?? null;
      if (pile && pile !== asked) latest = await ask((asked = pile));
    }
    if (pile && asked !== pile) return; // another was chosen meanwhile
    rows = latest.rows;
    draw(asked);
    await onRows(rows, latest.kinds);
  }

  function draw(shownPile) {
    for (const tab of tabs) {
      tab.ariaPressed = tab.dataset.pile === shownPile;
      tab.lastChild.textContent = number(latest.counts[tab.dataset.pile]);
    }
    const all = latest.counts[shownPile];
    showRows(rows);
    mark(markedId);
    shown.textContent =
      all > rows.length ? `${number(rows.length)} of ${number(all)} are shown.` : "";
    more.hidden = all <= rows.length;
    setAside.hidden = shownPile === "decided" || all < 2;
    newestFirst.parentElement.hidden = shownPile === "decided";
  }

  function mark(id) {
    markedId = id;
    for (const row of list.querySelectorAll("button"))
      row.ariaCurrent = row.dataset.id === id ? "true" : null;
  }

  async function changePile(name) {
    if (!(await mayLeave())) return;
    [pile, limit] = [name, PAGE];
    remember({ pile, newest: newestFirst.checked ? "first" : null });
    await onOtherPile();
    await refresh();
  }

  async function setPileAside() {
    const [count, asked] = [latest.counts[pile], { pile, as_of: latest.as_of, by: person.value }];
    const said = [
      "They leave the queue without a label, and the model does not learn from them. You can find them again under Decided.",
    ];
    if (
      !(await confirm(`Set ${counted(count, "picture")} aside?`, said, "Set them aside")) ||
      !(await mayLeave())
    )
      return;
    await post(["models", model, "set-aside"], asked);
    await refresh();
    await onOtherPile();
  }

  async function addToLabel(chosen) {
    const add = ({ file }) =>
      send(address(["upload", "label", model], { name: file.name }), {
        method: "POST",
        body: file,
      });
    await changePile("to_label");
    await sending.upload(chosen, async (picture) => UPLOADED[await add(picture)]);
  }

  const beside = (id, by) => rows[rows.findIndex((row) => row.id === id) + by]?.id;
  const element = h(
    "section.card.queue",
    { "aria-label": "The queue" },
    h("div.piles", tabs),
    h("label.tick", newestFirst, "Newest first"),
    h("div.scrolls", list),
    h("div.row", shown, more, setAside),
    h(
      "div.adding",
      h("h2", "Label your own pictures"),
      h(
        "div.row",
        chooser("Add pictures…", addToLabel),
        chooser("Add a folder…", addToLabel, { wholeFolder: true }),
      ),
      sending.element,
    ),
    field("Your name", person, "It is kept with your decisions."),
  );
  more.hidden = setAside.hidden = true;
  const refresh = poll(signal, PAUSE_MS, update);
  return {
    element: takeDrops(element, addToLabel),
    refresh,
    mark,
    beside,
    after: (id) => beside(id, 1) ?? rows.find((row) => row.id !== id)?.id ?? null,
    person: () => person.value,
    whyEmpty: () => PILES[pile ?? "doubtful"].empty,
  };
}

function entry({ id, name, time, fate, headline, decision }, onclick) {
  const said = decision ? h("span.decision", capital(decision)) : badge(fate, headline);
  return button([h("span.name", h("bdi", name)), said, h("small", dayAndMinute(time))], onclick, {
    class: "entry",
    "data-id": id,
  });
}
