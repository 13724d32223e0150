// The steps to measured and graded boards.

import { confirm, notify } from "../../lib/dialogs.js";
import { button, card, field, form, h, mainButton, redrawn, select, table } from "../../lib/dom.js";
import { jobView } from "../../lib/job.js";
import { link } from "../../lib/route.js";
import { address, get, poll, post } from "../../lib/server.js";
import { badge, banner, LOOKS } from "../../lib/words.js";
import { album } from "./album.js";
import { cameraCard } from "./camera.js";

const TIPS = [
  "Point the camera squarely at the wood, with both edges of the board in view.",
  "Use a belt that differs from the wood, and even light without glare.",
  "Check that you can see the smallest knot that matters in the picture yourself.",
];
const HINTS = {
  boards: ["Boards", "Five or more different boards, as they pass on the line."],
  sheet: [
    "Calibration sheet",
    "The best way to the scale. Print it at actual size, and tape it flat on a board.",
  ],
  empty: ["Empty belt", "One picture without a board. It helps, but is not needed."],
};
const RULES = [
  ["", "None: only list the defects"],
  ["appearance", "Appearance: an example with several grades"],
  ["clear", "Clear: reject any board with a defect"],
];
const CAMERAS = [
  ["", "All pictures have one size"],
  ["y", "Line camera: pictures of any height"],
  ["x", "Line camera: pictures of any width"],
];
const PAUSE_MS = 700;

export function boardSteps({ camera, signal }) {
  const ask = (action, content) => post(["set-up", "boards", action], content).then(refresh);
  const pictures = album({
    name: "timber",
    hints: HINTS,
    camera,
    signal,
    refresh: () => refresh(),
  });
  const [scale, width, ruler] = [1, 2, 3].map(() => h("input", { inputmode: "decimal", size: 12 }));
  const travel = select(CAMERAS, "");
  const known = () => ({
    mm_per_px: scale.value.trim() || null,
    board_width: millimetres(width),
    ruler: millimetres(ruler),
    line_camera: travel.value || null,
  });
  const startCheck = () => ask("check", known());
  const check = h("button.main", "Check the rig");
  const scaleAlone = button("Use the scale or width without a check", useScale);
  const progress = jobView("The check", () => ask("discard"));
  const [standing, findings, grading] = [h("div"), h("div.stack"), h("div.stack")];
  const showStanding = redrawn(standing, ({ scale: said, has_scale }) =>
    banner(has_scale ? "accepted" : "review", `In use now: ${said}`),
  );
  const showFindings = redrawn(findings, (state) => state.checked && checked(state, useRig));
  const showGrading = redrawn(grading, (state) =>
    rulesChoice(state, (rules) => ask("rules", { rules })),
  );

  async function update() {
    const state = await get(["set-up", "boards"]);
    pictures.show(state.album);
    progress.show(state.job);
    check.disabled = state.job.state === "running";
    scaleAlone.hidden = !state.may_choose_scale;
    showStanding({ scale: state.scale, has_scale: state.has_scale });
    showFindings({ checked: state.checked, isFree: state.may_choose_scale });
    showGrading({
      grades: state.grades,
      limits: state.limits,
      rules: state.rules,
      isFree: state.may_choose_rules,
    });
  }

  async function useScale() {
    const given = known();
    if (!given.mm_per_px && !given.board_width)
      return notify("Type the scale or the boards' width first.", { isComplaint: true });
    await ask("use-scale", given);
    notify("Boards are measured by it from the next picture on.");
  }

  async function useRig({ state, headline }) {
    if (state !== "bad" || (await confirm("Use it all the same?", [headline], "Use it")))
      await ask("use-rig");
  }

  const refresh = poll(signal, PAUSE_MS, update);
  return [
    cameraCard("1. Aim the camera", TIPS, { camera, signal }),
    card(
      "2. Collect a few pictures",
      h(
        "div.row",
        h("span", "Drop pictures into the boxes below."),
        h(
          "a.button",
          { href: address(["set-up", "boards", "sheet"]), download: "" },
          "Get the calibration sheet",
        ),
      ),
      pictures.element,
    ),
    card(
      "3. Check the rig",
      standing,
      h(
        "p",
        "The rig is your camera, lens and light. With a picture of the sheet you need type nothing. Without it, give either the boards' width or the scale.",
      ),
      form(
        startCheck,
        h(
          "div.row.from-top",
          field("Board width in mm", width, "Not for a line camera"),
          field("Or mm per pixel", scale, "For a line camera, sideways and downwards: 0.25,0.7"),
          field("Camera", travel),
          field("Printed ruler in mm", ruler, "Only if the printer changed its length"),
        ),
        check,
        scaleAlone,
      ),
      progress.element,
      findings,
    ),
    card("4. Choose how to grade", grading),
    card(
      "5. Watch it work",
      h(
        "p",
        "If it misses defects of your wood, label some pictures in Review, and retrain under Models.",
      ),
      h(
        "div.row",
        h("a.button.main", { href: link({ screen: "live", model: "timber" }) }, "Go to Live"),
      ),
    ),
  ];
}

/** A comma may be the decimal mark. Anything else that is no number is left to the station to refuse. */
function millimetres(input) {
  return input.value.trim().replace(",", ".") || null;
}

function checked({ checked: verdict, isFree }, useRig) {
  const use = isFree
    ? mainButton("Use this rig", () => useRig(verdict))
    : h(
        "span",
        "The station was started with a rig or a scale, which holds. To change it, save this file and give it as the rig.",
      );
  return [
    banner(LOOKS[verdict.state], verdict.headline),
    h(
      "ul.findings",
      verdict.findings.map(({ state, topic, text }) =>
        h("li", badge(LOOKS[state], topic), h("span", text)),
      ),
    ),
    h(
      "div.row",
      verdict.is_in_use ? h("strong", "This rig is in use.") : use,
      h(
        "a.button",
        { href: address(["set-up", "boards", "picture"]), target: "_blank" },
        "See what it measured",
      ),
      h(
        "a.button",
        { href: address(["set-up", "boards", "rig"]), download: "" },
        "Save the rig's file",
      ),
    ),
  ];
}

function rulesChoice({ grades, limits, rules, isFree }, save) {
  const now = limits
    ? [
        h("p", `The grades, from the best to the worst, are ${grades.join(", ")}.`),
        table(limits.header, limits.rows),
        h("p.muted", limits.note),
      ]
    : h("p", "Boards get no grade now.");
  if (!isFree) return [now, h("p.muted", "This station's rules are given where it is started.")];
  const choice = select(RULES, rules ?? "");
  return [
    form(() => save(choice.value || null), field("Rules", choice), h("button", "Use these rules")),
    now,
    h(
      "p.muted",
      "The example is no standard. For your own grades, start the station with a rule file.",
    ),
  ];
}
