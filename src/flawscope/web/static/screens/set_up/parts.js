// The steps to a new model of parts.

import { confirm } from "../../lib/dialogs.js";
import { button, card, field, form, h, mainButton, redrawn, select } from "../../lib/dom.js";
import { jobView } from "../../lib/job.js";
import { go, link } from "../../lib/route.js";
import { address, get, poll, post } from "../../lib/server.js";
import { chooser, picturesAmong } from "../../lib/uploads.js";
import { banner, capital, counted } from "../../lib/words.js";
import { album } from "./album.js";
import { cameraCard } from "./camera.js";

const TIPS = [
  "Fix the camera, and show one whole part that fills most of the picture.",
  "Use soft, steady light, and keep daylight out.",
  "Check that you can see the smallest flaw that matters in the picture yourself.",
];
const HINTS = {
  good: ["Good parts", "About 100 different parts, with all the variation that is allowed."],
  defective: [
    "Defective parts",
    "It can learn without these, but it takes about 20 to show that it catches them.",
  ],
};
const METHODS = [
  ["auto", "Standard"],
  ["thorough", "Thorough: finds fainter flaws, five times slower"],
  ["sfd", "Simple: needs no download, misses small flaws"],
];
const LOOKS = {
  "fit for use": "accepted",
  "not fit for use": "rejected",
  "not yet known": "review",
};
const PAUSE_MS = 700;

export function partSteps({ name, camera, signal }) {
  const ask = (action, content) => post(["set-up", "parts", name, action], content);
  const pictures = album({ name, hints: HINTS, camera, signal, refresh: () => refresh() });
  const method = select(METHODS, "auto");
  const scale = h("input.short", { inputmode: "decimal" });
  const train = h("button.main", "Train");
  const startTraining = () =>
    ask("train", { method: method.value, mm_per_px: scale.value.trim() || null }).then(refresh);
  const progress = jobView("Training", () => ask("discard").then(refresh));
  const conclusion = h("div.stack");
  const showConclusion = redrawn(conclusion, (said) =>
    said
      ? concluded(name, said, use, camera)
      : h("p.muted", "Once it is trained, you read here whether the model is fit for use."),
  );
  const giveUp = button("Delete this set-up…", deleteIt);

  async function update() {
    const state = await get(["set-up", "parts", name]);
    pictures.show(state.album);
    progress.show(state.job);
    train.disabled = state.job.state === "running";
    giveUp.hidden = state.is_served;
    showConclusion(state.conclusion);
  }

  /** Each picture's own folder names its class, so that is shown before anything is sent. */
  async function addSorted(chosen) {
    const sorted = chosen.filter(({ folder }) => !/^(masks?|ground_truth)$/i.test(folder));
    const folders = [...Map.groupBy(picturesAmong(sorted), ({ folder }) => folder)];
    const sorts = await Promise.all(
      folders.map(([folder]) => post(["albums", name, "sort"], { sort: folder })),
    );
    const said = folders.map(
      ([folder, all], place) =>
        `${counted(all.length, "picture")} in “${folder}”: ${sorts[place].kind === "good" ? "good parts" : "defective parts"}`,
    );
    if (!folders.length || (await confirm("Are these sorted rightly?", said, "Add them")))
      await pictures.add(sorted, ({ folder }) => folder);
  }

  async function use({ conclusion: verdict, why }) {
    const said = [
      ...(verdict === "fit for use" ? [] : why),
      camera && `From the next picture on, ${name} judges the line.`,
    ].filter(Boolean);
    if (
      said.length &&
      !(await confirm(
        verdict === "fit for use"
          ? "Use this model?"
          : `Use it, although it is ${verdict === "not yet known" ? "not yet proven" : verdict}?`,
        said,
        "Use it",
      ))
    )
      return;
    await ask("use");
    go({ screen: "set-up", new: name, model: name });
    await refresh();
  }

  async function deleteIt() {
    if (
      !(await confirm(
        `Delete ${name}?`,
        ["Its pictures are deleted from the station."],
        "Delete it",
      ))
    )
      return;
    await ask("delete");
    go({ screen: "set-up" });
  }

  const refresh = poll(signal, PAUSE_MS, update);
  return [
    cameraCard(`1. Aim the camera for ${name}`, TIPS, { camera, signal }),
    card(
      "2. Collect pictures",
      h(
        "div.row",
        h("span", "Drop pictures into the boxes below, or"),
        chooser("Add a folder of sorted folders…", addSorted, { wholeFolder: true }),
        button("Add a kind of flaw…", pictures.addSort),
      ),
      pictures.element,
    ),
    card(
      "3. Train",
      form(startTraining, field("Method", method), field("Mm per pixel, if known", scale), train),
      h(
        "p.muted",
        "With a scale, flaws are measured in millimetres. The first training downloads 14 MB, or 102 MB for Thorough.",
      ),
      progress.element,
    ),
    card("4. Read the conclusion", conclusion),
    h("div.row", giveUp),
  ];
}

function concluded(name, said, use, camera) {
  if (said.is_superseded) {
    const models = h("a", { href: link({ screen: "models", model: name }) }, "Models");
    return h(
      "p",
      "This model has been changed or retrained since. Its versions are under ",
      models,
      ".",
    );
  }
  const live = h("a.button.main", { href: link({ screen: "live", model: name }) }, "Go to Live");
  return [
    banner(
      LOOKS[said.conclusion],
      capital(said.conclusion),
      said.why.map((text) => h("p", text)),
    ),
    h("h3", "What to do next"),
    h(
      "ul",
      said.next_steps.map((text) => h("li", text)),
    ),
    h(
      "div.row",
      said.is_in_use
        ? [h("strong", "This model is in use."), live]
        : mainButton(camera ? "Put it on the line" : "Use this model", () => use(said)),
      h(
        "a.button",
        { href: address(["set-up", "parts", name, "report"]), target: "_blank" },
        "Open the full report",
      ),
    ),
  ];
}
