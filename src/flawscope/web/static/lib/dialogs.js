// Questions and notices. While a question is open, nothing behind it can be pressed.

import { button, fill, h } from "./dom.js";

const NOTICE_MS = 6000;
const COMPLAINT_MS = 30_000;
let noticeTimer;

/** A complaint stays longer, unless something else is pressed. */
export function notify(text, { isComplaint = false } = {}) {
  const place = document.getElementById("notice");
  const close = () => fill(place);
  const shown = h(
    `p.${isComplaint ? "rejected" : "listed"}`,
    h("span", text),
    button("Close", close),
  );
  fill(place, shown);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(close, isComplaint ? COMPLAINT_MS : NOTICE_MS);
  if (isComplaint) addEventListener("click", () => shown.remove(), { once: true, capture: true });
}

/** Gives the text of the choice that was made. The first is the safe one, as is Escape. */
export function choose(title, paragraphs, choices) {
  return new Promise((resolve) => {
    const pick = (text) => button(text, () => dialog.close(text));
    const dialog = show(title, [
      paragraphs.map((text) => h("p", text)),
      h("div.row", choices.map(pick)),
    ]);
    dialog.addEventListener("close", () => resolve(dialog.returnValue || choices[0]));
  });
}

export async function confirm(title, paragraphs, action) {
  return (await choose(title, paragraphs, ["Cancel", action])) === action;
}

/** Gives what `take` gives, or null if cancelled. If `take` is refused, it says why and stays. */
export function askFor({ title, content, action, take, isNeeded = false }) {
  return new Promise((resolve) => {
    const complaint = h("p.complaint", { role: "alert" });
    const onsubmit = async (event) => {
      event.preventDefault();
      try {
        resolve(await take());
        dialog.close("taken");
      } catch (error) {
        complaint.textContent = error.message;
      }
    };
    const buttons = h(
      "div.row",
      h("button.main", action),
      !isNeeded && button("Cancel", () => dialog.close()),
    );
    const dialog = show(title, h("form.stack", { onsubmit }, content, complaint, buttons));
    dialog.addEventListener("cancel", (event) => isNeeded && event.preventDefault());
    dialog.addEventListener("close", () => resolve(null));
  });
}

function show(title, content) {
  const dialog = h(
    "dialog.stack",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", title),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
