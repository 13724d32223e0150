// Moving the thresholds, with a preview on recent production.

import { confirm, notify } from "../../lib/dialogs.js";
import { button, card, fill, h, mainButton, numberIn, numberInput, table } from "../../lib/dom.js";
import { get, latestOnly, post, Refused } from "../../lib/server.js";
import { badge, banner, counted, number, sum } from "../../lib/words.js";
import { histogram, rangeOf } from "./histogram.js";

const WORDS = {
  parts: {
    thing: "part",
    about:
      "Each part gets a score, and higher is worse. Lower thresholds catch more flaws, and hold back more good parts.",
    review_above: "Review above",
    fail_above: "Fail above",
  },
  boards: {
    thing: "board",
    about:
      "Each mark gets a score from 0 to 1 for how sure the model is of a defect. A lower threshold finds more defects, and takes more sound wood for one.",
    review_above: "A defect from",
  },
};

export function thresholdsCard(model, job, refresh) {
  const words = WORDS[job];
  const [body, plot, effect] = [h("div.stack"), h("div"), h("div.stack", { role: "status" })];
  const save = mainButton("Save the thresholds…", saveThem);
  const reset = button("Back to those in use", () => start(chart));
  const preview = latestOnly(() => post(["models", model, "thresholds", "preview"], wanted));
  let [chart, wanted] = [null, null];

  const isMoved = () => Object.keys(wanted).some((name) => wanted[name] !== chart[name]);

  async function follow(version) {
    if (version === chart?.version) return;
    if (chart && isMoved())
      notify("The model was changed meanwhile. These are its thresholds now.");
    start(await get(["models", model, "thresholds"]));
  }

  function start(fresh) {
    chart = fresh;
    const names = ["review_above", "fail_above"].filter((name) => chart[name] !== null);
    wanted = Object.fromEntries(names.map((name) => [name, chart[name]]));
    if (!names.length)
      return fill(body, h("p.muted", "This model only names classes, so it has no thresholds."));
    const range = job === "boards" ? [0, 1] : rangeOf(chart);
    fill(
      body,
      h("p", words.about),
      plot,
      names.map((name) => control(name, range)),
      effect,
      h("div.row", save, reset),
    );
    show(range);
  }

  function control(name, [min, max]) {
    const value = String(Number(wanted[name].toPrecision(4)));
    const typed = numberInput({ value, inputmode: null, oninput: () => move(typed, slider) });
    const slider = h("input", {
      type: "range",
      min,
      max,
      step: "any",
      value,
      "aria-label": `${words[name]}, slider`,
      oninput: () => move(slider, typed),
    });
    const move = (from, to) => {
      wanted[name] = from === slider ? Number(from.valueAsNumber.toFixed(2)) : numberIn(from);
      to.value = wanted[name];
      return show([min, max]);
    };
    return h("div.row.threshold", h("label.tick", h("span", words[name]), typed), slider);
  }

  async function show(range) {
    save.disabled = true;
    reset.disabled = !isMoved();
    if (Object.values(wanted).some(Number.isNaN))
      return fill(effect, h("p.complaint", "Type a number, such as 0.5."));
    fill(
      plot,
      histogram(
        chart.scores,
        range,
        Object.keys(wanted).map((name) => [words[name], wanted[name]]),
      ),
    );
    try {
      fill(effect, effectOf(await preview(), words.thing));
      save.disabled = !isMoved() || Object.values(wanted).some(Number.isNaN);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      fill(effect, h("p.complaint", error.message));
    }
  }

  async function saveThem() {
    const [asked, { cautions }] = [{ ...wanted, version: chart.version }, await preview()];
    const moves = Object.keys(wanted).filter((name) => wanted[name] !== chart[name]);
    const from = (name) => Number(chart[name].toPrecision(4));
    const said = [
      ...moves.map((name) => `“${words[name]}” goes from ${from(name)} to ${wanted[name]}.`),
      ...cautions,
      "They hold from the next picture on. You can go back in the list of versions.",
    ];
    if (
      !(await confirm(
        cautions.length ? "Are you sure?" : "Save the thresholds?",
        said,
        cautions.length ? "Save them all the same" : "Save them",
      ))
    )
      return;
    await post(["models", model, "thresholds"], asked);
    chart = { ...chart, ...wanted };
    notify("The thresholds are saved and in use.");
    await refresh();
  }

  return { element: card("Thresholds", body), follow };
}

function effectOf({ production, training, cautions }, thing) {
  const all = sum(production.map(({ before }) => before));
  const change = (by) => (by ? `${by > 0 ? "+" : "−"}${number(Math.abs(by))}` : "none");
  const row = ({ fate, headline, before, after }) => [
    badge(fate, headline),
    number(before),
    number(after),
    change(after - before),
  ];
  return [
    cautions.map((text) => banner("review", "Careful", h("span", text))),
    all
      ? table(
          [`The last ${counted(all, thing)}`, "Now", "With these", "Change"],
          production.map(row),
        )
      : h(
          "p.muted",
          `This model has judged no ${thing} since it was last trained, so there is no production to try them on.`,
        ),
    training.length > 0 && table(["Tried in training", "Now", "With these"], training),
  ];
}
