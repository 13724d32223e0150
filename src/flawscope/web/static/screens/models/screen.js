// Models: the version in use, its thresholds, retraining, and going back.

import { confirm, notify } from "../../lib/dialogs.js";
import { button, card, facts, h, mainButton, redrawn, table } from "../../lib/dom.js";
import { address, get, poll, post } from "../../lib/server.js";
import { badge, capital, dayAndMinute } from "../../lib/words.js";
import { retrainingCard } from "./retraining.js";
import { thresholdsCard } from "./thresholds.js";

const PAUSE_MS = 700;

export function modelsScreen({ route: { model }, station, signal }) {
  const [inUse, versions] = [h("section.card"), h("div")];
  const showInUse = redrawn(inUse, (about) => versionInUse(model, about, putOnTheLine));
  const showVersions = redrawn(versions, (history) => versionTable(history, goBack));
  const thresholds = thresholdsCard(model, station.state.job, () => refresh());
  const retraining = retrainingCard(model, station.state.job, () => refresh());

  async function update() {
    const {
      version,
      file,
      kinds,
      history,
      corrected,
      retraining: attempt,
    } = await get(["models", model]);
    showInUse({ version, file, kinds, latest: history[0], line: station.state.line_model });
    showVersions(history);
    retraining.show(corrected, attempt);
    await thresholds.follow(version);
  }

  async function goBack({ version, since }) {
    const said = [
      `From the next picture on, ${model} judges as it did from ${dayAndMinute(since)}. Today's version stays in the list.`,
    ];
    if (!(await confirm("Go back to this version?", said, "Go back"))) return;
    await post(["models", model, "go-back"], { version });
    notify("The earlier version is in use.");
    await refresh();
  }

  async function putOnTheLine() {
    const said = [
      `From the next picture on, it judges the line instead of ${station.state.line_model}.`,
    ];
    if (!(await confirm(`Put ${model} on the line?`, said, "Put it on the line"))) return;
    await post(["models", model, "put-on-the-line"]);
    await station.refresh();
    await refresh();
  }

  const refresh = poll(signal, PAUSE_MS, update);
  return {
    element: h(
      "div.models",
      h("div.stack", inUse, retraining.element, card("Every version, newest first", versions)),
      thresholds.element,
    ),
  };
}

function versionInUse(model, { version, file, kinds, latest, line }, putOnTheLine) {
  return [
    h("h2", `${model}: the version in use`, line === model && badge("accepted", "on the line")),
    facts([
      ["Version", version],
      latest && ["Since", `${dayAndMinute(latest.since)} (${latest.cause})`],
      ["Knows", kinds.map(({ label }) => label.toLowerCase()).join(", ")],
      ["File", file],
    ]),
    h(
      "div.row",
      line && line !== model && mainButton("Put it on the line…", putOnTheLine),
      h("a.button", { href: address(["models", model, "file"]), download: "" }, "Save a copy"),
    ),
  ];
}

function versionTable(history, goBack) {
  const action = (one, place) => {
    if (place === 0) return badge("accepted", "in use");
    if (one.version === history[0].version) return h("span.muted", "The same as now");
    return button("Go back…", () => goBack(one), {
      "aria-label": `Go back to version ${one.version}`,
    });
  };
  const row = (one, place) => [
    dayAndMinute(one.since),
    capital(one.cause),
    h("code", one.version.slice(0, 8)),
    action(one, place),
  ];
  return table(["From", "Why", "Version", "State"], history.map(row));
}
