// The kinds of defect, or classes of part, to choose from. The station keeps those that are added.

import { askFor, notify } from "../../lib/dialogs.js";
import { button, field, h, redrawn } from "../../lib/dom.js";
import { post } from "../../lib/server.js";

export function kindsOf(model, refresh) {
  let [known, listener] = [[], null];

  async function edit() {
    const name = h("input", { maxlength: 64, autocomplete: "off" });
    const [added, complaint] = [h("div.row"), h("p.complaint", { role: "alert" })];
    const showAdded = redrawn(added, (kinds) =>
      kinds.map(({ kind, label }) => button(`Remove “${label}”`, () => remove(kind))),
    );
    const remove = async (kind) => {
      await post(["models", model, "kinds", "remove"], { name: kind }).then(
        refresh,
        (error) => (complaint.textContent = error.message),
      );
      showAdded(known.filter((one) => one.is_added));
    };
    showAdded(known.filter((one) => one.is_added));
    const content = [field("Its name", name, "Adding it labels nothing yet."), added, complaint];
    const kind = await askFor({
      title: "Another kind",
      content,
      action: "Add it",
      take: () => post(["models", model, "kinds"], { name: name.value }),
    });
    if (kind && !kind.is_new) notify(`There is “${kind.label}” already.`);
    await refresh();
  }

  return {
    all: () => known,
    find: (name) => known.find(({ kind }) => kind === name),
    update(kinds) {
      const hasChanged = JSON.stringify(kinds) !== JSON.stringify(known);
      known = kinds;
      if (hasChanged) listener?.();
    },
    /** Only the picture that is shown listens. */
    onChange: (redraw) => (listener = redraw),
    /** The kind that a number key stands for. */
    ofKey: (event) => /^[1-9]$/.test(event.key) && known[event.key - 1],
    addButton: () => button("Another kind…", edit),
  };
}

export function withKey(text, place) {
  return [place < 9 && h("kbd", { "aria-hidden": true }, String(place + 1)), text];
}
