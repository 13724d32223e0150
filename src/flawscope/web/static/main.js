// Shows the screen that the address names, under the header.

import { header } from "./header.js";
import { notify } from "./lib/dialogs.js";
import { fill, h } from "./lib/dom.js";
import { currentRoute, remember } from "./lib/route.js";
import { Refused, Unreachable } from "./lib/server.js";
import { historyScreen } from "./screens/history/screen.js";
import { liveScreen } from "./screens/live/screen.js";
import { modelsScreen } from "./screens/models/screen.js";
import { reviewScreen } from "./screens/review/screen.js";
import { setUpScreen } from "./screens/set_up/screen.js";

// A screen takes { route, station, signal }, where the signal tells that it has been left. It gives
// its `element` and, if it can hold unsaved work, `hasEdits` and `mayLeave`.
const SCREENS = {
  live: { title: "Live", open: liveScreen },
  review: { title: "Review", open: reviewScreen },
  history: { title: "History", open: historyScreen },
  models: { title: "Models", open: modelsScreen },
  "set-up": { title: "Set-up", open: setUpScreen },
};

const station = header(SCREENS);
let shown = null;
let leaving = new AbortController();

async function follow(event) {
  if (shown?.hasEdits?.()) {
    history.replaceState(null, "", event.oldURL);
    if (!(await shown.mayLeave())) return station.refresh();
    history.replaceState(null, "", event.newURL);
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  shown = null;
  await station.ready();
  if (signal.aborted) return;
  remember({ model: station.state.model });
  const route = currentRoute();
  const { title, open } = SCREENS[route.screen] ?? SCREENS.live;
  shown = open({ route, station, signal });
  document.title = `${title} · Flawscope`;
  fill(document.getElementById("screen"), h("h1.unseen", title), shown.element);
}

addEventListener("hashchange", follow);
addEventListener("beforeunload", (event) => shown?.hasEdits?.() && event.preventDefault());
addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message, { isComplaint: true });
  if (event.reason instanceof Refused || event.reason instanceof Unreachable)
    event.preventDefault();
});
// A key that is held must not press a button again and again.
addEventListener("keydown", (event) => {
  const presses = event.key === "Enter" || (event.key === " " && event.target.matches("button"));
  if (event.repeat && presses) event.preventDefault();
});
// Nor must a double click, whose second half may land on something new.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not(.repeats)")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
// A file that is dropped beside its place must not take the page's.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

follow();
