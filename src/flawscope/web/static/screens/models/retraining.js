// Learning from people's decisions, and comparing before a switch.

import { confirm, notify } from "../../lib/dialogs.js";
import {
  button,
  card,
  field,
  h,
  mainButton,
  numberIn,
  numberInput,
  redrawn,
  table,
} from "../../lib/dom.js";
import { jobView } from "../../lib/job.js";
import { link } from "../../lib/route.js";
import { address, post } from "../../lib/server.js";
import { banner, counted } from "../../lib/words.js";

const LOOKS = { switch: "accepted", keep: "rejected", unclear: "review", too_little: "not_judged" };

export function retrainingCard(model, job, refresh) {
  const ask = (path, content) => post(["models", model, ...path], content).then(refresh);
  const minutes = numberInput({ value: 10 });
  const start = mainButton("Retrain", retrain);
  const exported = h(
    "a.button",
    { href: address(["models", model, "export"]), download: "" },
    "Export as a data set",
  );
  const controls = h("div.row", job === "boards" && field("Minutes to train", minutes), start);
  const progress = jobView("Retraining", () => ask(["retrain", "discard"]));
  const [about, outcome] = [h("p"), h("div.stack")];
  const showAbout = redrawn(about, lessons);
  const showOutcome = redrawn(
    outcome,
    (attempt) => attempt && comparison(attempt, switchTo, discard),
  );

  function retrain() {
    if (job !== "boards") return ask(["retrain"]);
    if (numberIn(minutes) > 0) return ask(["retrain"], { minutes: numberIn(minutes) });
    notify("Type the minutes as a number, such as 10.", { isComplaint: true });
  }

  async function switchTo({ advice, title, why }) {
    if (
      advice !== "switch" &&
      !(await confirm("Switch all the same?", [`${title}. ${why}`], "Switch"))
    )
      return;
    await ask(["switch"]);
    notify("The new model is in use. You can go back in the list of versions.");
  }

  async function discard() {
    if (
      await confirm(
        "Discard the new model?",
        ["Your decisions are kept, so you can train again."],
        "Discard it",
      )
    )
      await ask(["retrain", "discard"]);
  }

  function show(corrected, attempt) {
    showAbout(corrected);
    controls.hidden = !corrected || ["running", "done"].includes(attempt.state);
    exported.hidden = !corrected;
    progress.show(attempt);
    showOutcome(attempt.state === "done" && attempt);
  }
  controls.hidden = exported.hidden = true;
  return {
    element: card(
      "Learn from your decisions",
      about,
      controls,
      progress.element,
      outcome,
      h("div.row", exported),
    ),
    show,
  };
}

function lessons(corrected) {
  const review = h("a", { href: link({ screen: "review" }) }, "Review");
  if (!corrected)
    return [
      "There is nothing new to learn from yet. Decide or label some pictures in ",
      review,
      " first.",
    ];
  return [
    `${counted(corrected, "picture")} from `,
    review,
    " can be used. Every fifth is kept out of training, to compare the new model with this one, so a sound comparison may take 100. The line runs on, and nothing changes until you switch.",
  ];
}

function comparison({ recommendation, comparison: rows, warnings }, switchTo, discard) {
  const isAdvised = recommendation.advice === "switch";
  return [
    banner(LOOKS[recommendation.advice], recommendation.title, h("p", recommendation.why)),
    warnings.map((text) => banner("review", "Warning", h("p", text))),
    table(["On pictures that it did not learn from", "Old", "New"], rows),
    h(
      "div.row",
      (isAdvised ? mainButton : button)("Switch to the new model", () => switchTo(recommendation)),
      button("Discard it…", discard),
    ),
  ];
}
