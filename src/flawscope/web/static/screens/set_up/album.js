// Collecting pictures of several sorts: dropped, chosen, or taken by the camera.

import { askFor, confirm, notify } from "../../lib/dialogs.js";
import { button, field, h, relisted } from "../../lib/dom.js";
import { address, poll, post, send } from "../../lib/server.js";
import { chooser, takeDrops, uploader } from "../../lib/uploads.js";
import { counted } from "../../lib/words.js";

const UPLOADED = { added: "added", known: "there already" };
const FIRST_SHOWN = 12;
const MORE_SHOWN = 120;
const COLLECT_MS = 300;
const CONFLICT = 409;

/** `hints` has a title and a sentence for each sort that needs them. */
export function album({ name, hints, camera, signal, refresh }) {
  const shelves = new Map();
  const [element, sending] = [h("div.shelves"), uploader()];
  const showShelves = relisted(element, (sort) => shelves.get(sort).element);
  let collectingAs = null;

  async function add(chosen, sortOf) {
    const one = (picture) =>
      send(address(["upload", "album", name], { sort: sortOf(picture), name: picture.file.name }), {
        method: "POST",
        body: picture.file,
      });
    await sending.upload(chosen, async (picture) => UPLOADED[await one(picture)]);
    await refresh();
  }

  async function takeOne(sort) {
    if ((await post(["albums", name, "from-camera"], { sort })) === "known")
      notify("The camera has taken no new picture since.");
    await refresh();
  }

  async function collect(step, sort = collectingAs) {
    const missed = await post(["albums", name, "collect"], { sort, step }).catch((error) => {
      if (error.status === CONFLICT) collectAs(null);
      throw error;
    });
    if (missed) notify(`${counted(missed, "picture")} could not be kept.`, { isComplaint: true });
  }

  function collectAs(sort) {
    collectingAs = sort;
    for (const [each, { collecting }] of shelves) collecting.ariaPressed = each === sort;
  }

  async function toggleCollecting(sort) {
    const next = collectingAs === sort ? null : sort;
    if (collectingAs) await collect("last");
    collectAs(null);
    if (next) await collect("first", next);
    collectAs(next);
    notify(
      collectingAs
        ? "Every new picture is kept here, until you press this again or leave this screen."
        : "New pictures are no longer kept.",
    );
  }

  async function remove(sort, picture) {
    const isSure =
      picture ||
      (await confirm(
        "Remove all these pictures?",
        ["They are deleted from the station."],
        "Remove them",
      ));
    if (isSure) await post(["albums", name, "remove"], { sort, name: picture }).then(refresh);
  }

  function shelf(sort, label) {
    const [title, hint] = hints[sort] ?? [label, ""];
    const [count, thumbnails] = [h("span"), h("ul.thumbnails")];
    const take = (chosen) => add(chosen, () => sort);
    const thumbnail = (picture) =>
      h(
        "li",
        h("img", {
          src: address(["albums", name, "thumbnail"], { sort, name: picture }),
          alt: picture,
          title: picture,
          loading: "lazy",
        }),
        button("✕", () => remove(sort, picture), { "aria-label": `Remove ${picture}` }),
      );
    const showThumbnails = relisted(thumbnails, thumbnail);
    const collecting = button("Keep each new one", () => toggleCollecting(sort), {
      "aria-pressed": false,
    });
    const more = button("Show more", () => refresh((limit += MORE_SHOWN)));
    const removeAll = button("Remove all…", () => remove(sort));
    const sought = h("input", { type: "search", autocomplete: "off", oninput: () => show(all) });
    const finding = field("Find by name", sought);
    let [all, limit] = [[], FIRST_SHOWN];
    const made = h(
      "section.shelf",
      { "aria-label": title },
      h("h3", title, count),
      hint && h("p.muted", hint),
      h(
        "div.row",
        chooser("Add pictures…", take),
        camera && button("Take one now", () => takeOne(sort)),
        camera === "triggered" && collecting,
      ),
      finding,
      thumbnails,
      h("div.row", more, removeAll),
    );
    const show = (pictures) => {
      all = pictures;
      const text = stemOf(sought.value);
      const found = all.filter((picture) => picture.toLowerCase().includes(text));
      count.textContent = (text && `${found.length} of `) + counted(all.length, "picture");
      showThumbnails(found.slice(0, limit));
      finding.hidden = all.length <= FIRST_SHOWN && !text;
      more.hidden = found.length <= limit;
      // It would also remove those that the search hides.
      removeAll.hidden = !all.length || Boolean(text);
    };
    return { element: takeDrops(made, take), show, collecting };
  }

  /** A shelf stays when it is empty, until the screen is left. */
  function show(sorts) {
    for (const { sort, label } of sorts)
      if (!shelves.has(sort)) shelves.set(sort, shelf(sort, label));
    for (const [sort, one] of shelves)
      one.show(sorts.find((each) => each.sort === sort)?.pictures ?? []);
    showShelves([...shelves.keys()]);
  }

  async function addSort() {
    const typed = h("input", { maxlength: 64, autocomplete: "off" });
    const take = () => post(["albums", name, "sort"], { sort: typed.value });
    const kind = await askFor({
      title: "A kind of flaw",
      content: field("Its name", typed, "The model then also tells it from other flaws."),
      action: "Add it",
      take,
    });
    if (kind && !shelves.has(kind.kind)) shelves.set(kind.kind, shelf(kind.kind, kind.label));
    await refresh();
  }

  poll(signal, COLLECT_MS, () => collectingAs && collect("next"));
  signal.addEventListener("abort", () => collectingAs && collect("last"));
  return { element: [sending.element, element], show, add, addSort };
}

/** A report gives a picture with its folder, and a kept one has a code before its extension. */
function stemOf(typed) {
  return typed
    .trim()
    .toLowerCase()
    .replace(/^.*[/\\]|\.[a-z]{3,4}$/g, "");
}
