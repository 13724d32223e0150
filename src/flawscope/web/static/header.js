// What stands above every screen: the way to the others, the model, and the station's state.

import { button, fill, h, redrawn, select } from "./lib/dom.js";
import { currentRoute, go, link } from "./lib/route.js";
import { get, poll, Unreachable } from "./lib/server.js";
import { signOut } from "./lib/signing_in.js";
import { badge, banner, clock, LOOKS, number, sum } from "./lib/words.js";

const PAUSE_MS = 1000;

/** Gives the station, whose `state` and `isLost` it keeps fresh. */
export function header(screens) {
  const waiting = h("span.count");
  const tabs = Object.entries(screens).map(([screen, { title }]) =>
    h("a", { "data-screen": screen }, title, screen === "review" && waiting),
  );
  const [choice, links] = [h("div.row"), h("ul.links", { "aria-label": "Connections" })];
  fill(document.getElementById("top"), h("span.brand", "Flawscope"), h("nav", tabs), choice, links);
  const showChoice = redrawn(choice, modelChoice);
  const showLinks = redrawn(links, (all) =>
    all.map(({ name, state, said }) => h("li", badge(LOOKS[state], `${name} ${said}`))),
  );
  const showAlarms = redrawn(document.getElementById("alarms"), alarms);

  function draw() {
    const { state, isLost } = station;
    showAlarms(
      isLost
        ? { lostSince: state?.now ?? null }
        : { problems: state.problems, warnings: state.warnings, hint: hintFor(state) },
    );
    if (!state) return;
    for (const tab of tabs) {
      tab.href = link({ screen: tab.dataset.screen, model: state.model });
      tab.ariaCurrent = tab.dataset.screen === currentRoute().screen ? "page" : null;
    }
    const count = sum(Object.values(state.waiting));
    waiting.textContent = count ? number(count) : "";
    showChoice({
      models: state.models,
      model: state.model,
      line: state.line_model,
      hasToken: state.has_token,
    });
    const list = choice.querySelector("select");
    if (list) list.value = state.model;
    showLinks(
      state.links.map((one) => (isLost ? { ...one, state: "unused", said: "unknown" } : one)),
    );
  }

  async function ask() {
    try {
      station.state = await get(["station"], { model: currentRoute().model });
      station.isLost = false;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      station.isLost = true;
    }
    draw();
  }

  /** Waits until the state is that of the model in the address. */
  async function ready() {
    const { model } = currentRoute();
    if (station.state && model === station.state.model) return draw();
    do {
      await station.refresh();
      if (station.isLost) await new Promise((wake) => setTimeout(wake, PAUSE_MS));
    } while (station.isLost);
  }

  const station = { state: null, isLost: false, ready };
  station.refresh = poll(new AbortController().signal, PAUSE_MS, ask);
  return station;
}

function modelChoice({ models, model, line, hasToken }) {
  const onchange = ({ target }) => go({ screen: currentRoute().screen, model: target.value });
  const names = models.map((name) => [name, name === line ? `${name} (on the line)` : name]);
  return [
    h("label.tick", "Model", select(names, model, { onchange })),
    hasToken && button("Sign out", signOut),
  ];
}

function hintFor({ model, line_model, is_set_up }) {
  const { screen } = currentRoute();
  if (screen === "set-up") return null;
  if (line_model && line_model !== model) {
    return {
      text: `You are looking at ${model}, but ${line_model} judges the line.`,
      action: `Show ${line_model}`,
      route: { screen, model: line_model },
    };
  }
  return (
    !is_set_up && {
      text: "This station does not know your parts, or the scale of your boards, yet.",
      action: "Go to Set-up",
      route: { screen: "set-up" },
    }
  );
}

function alarms({ lostSince, problems, warnings, hint }) {
  if (lostSince !== undefined) {
    const since = lostSince ? ` since ${clock(lostSince)}` : "";
    const advice =
      "What you see may be out of date. Check that it is running, and the network. This page keeps trying.";
    return banner("rejected", `No connection to the station${since}`, h("span", advice));
  }
  return [
    problems.map((text) => banner("rejected", "Problem", h("span", text))),
    warnings.map((text) => banner("review", "Warning", h("span", text))),
    hint && banner("listed", hint.text, h("a", { href: link(hint.route) }, hint.action)),
  ];
}
