// Moving the thresholds, exporting corrections, and retraining.

import { $, app, ask, askJson, make, notice, on } from "./shared.js";

const COLOURS = { "good in training": "#2f7d57", "defective in training": "#c0392b" };
const [WIDTH, HEIGHT, BINS] = [640, 200, 48];
const lines = { review_above: $("#review-line"), fail_above: $("#fail-line") };
let limits = null;
let range = [0, 1];

const value = (key) => Number(lines[key].lastChild.value);
const colour = (name) => COLOURS[name] ?? "#24609b";

export async function loadThresholds() {
  limits = await askJson("/thresholds");
  const good = limits.scores["good in training"];
  range = good ? [Math.min(...good, limits.review_above) - 0.5, Math.max(...good) * 1.6 + 1] : [0, 1];
  for (const [key, line] of Object.entries(lines)) {
    line.hidden = !(key in limits);
    Object.assign(line.lastChild, { min: range[0], max: range[1], value: limits[key] ?? 0 });
  }
  $("#save-thresholds").hidden = lines.review_above.hidden;
  $("#legend").replaceChildren(...Object.entries(limits.scores).map(([name, scores]) => {
    const key = make("b", {}, `■ ${name} (${scores.length}) `);
    key.style.color = colour(name);
    return key;
  }));
  draw();
}

function draw() {
  const x = (score) => (WIDTH * (score - range[0])) / (range[1] - range[0]);
  const shapes = Object.entries(limits.scores).flatMap(([name, scores]) => {
    const counts = Array(BINS).fill(0);
    for (const score of scores) counts[Math.min(Math.max(Math.floor((x(score) / WIDTH) * BINS), 0), BINS - 1)]++;
    const most = Math.max(...counts, 1);
    return counts.map((count, bin) => {
      const height = ((HEIGHT - 20) * count) / most;
      return make("rect", { x: (bin * WIDTH) / BINS, y: HEIGHT - height, width: WIDTH / BINS - 1, height, fill: colour(name), opacity: 0.5 });
    });
  });
  const names = app.state.job === "boards" ? ["Report from"] : ["Review above", "Fail above"];
  Object.keys(lines).filter((key) => key in limits).forEach((key, i) => {
    lines[key].firstChild.textContent = `${names[i]} ${value(key).toFixed(2)}`;
    shapes.push(
      make("line", { x1: x(value(key)), x2: x(value(key)), y1: 0, y2: HEIGHT, stroke: i ? "#b3261e" : "#946200", "stroke-width": 2 }),
      make("text", { x: x(value(key)) + 4, y: 12 + 14 * i }, names[i]),
    );
  });
  for (let tick = 0; tick < 6; tick++) {
    shapes.push(make("text", { x: (tick * WIDTH) / 6, y: HEIGHT + 18 }, (range[0] + (tick * (range[1] - range[0])) / 6).toFixed(2)));
  }
  $("#histogram").replaceChildren(...shapes);
  $("#effect").textContent = effect();
}

function effect() {
  const { "good in training": good, "defective in training": bad } = limits.scores;
  if (!good) return "";
  const above = (scores, key) => scores.filter((score) => score > value(key)).length;
  const held = Math.max(above(good, "review_above") - above(good, "fail_above"), 0);
  const escapes = bad.length ? `, and ${bad.length - above(bad, "review_above")} of ${bad.length} defective ones would pass` : "";
  return `Of ${good.length} good parts, ${above(good, "fail_above")} would fail and ${held} go to review${escapes}. `
    + "A threshold goes no higher than the highest good score.";
}

export function drawTraining() {
  const { corrected, retraining } = app.state;
  $("#corrected").textContent = `Pictures confirmed or corrected: ${corrected}. Every fifth is held out, to compare models on.`;
  $("#export").disabled = !corrected;
  $("#retrain").disabled = !corrected || retraining?.state === "running";
  $("#progress").textContent = retraining?.message ?? "";
  $("#progress").className = retraining?.state === "failed" ? "error" : "";
  $("#switch").hidden = retraining?.state !== "ready";
  const rows = retraining?.comparison.length ? [["", "Old model", "New model"], ...retraining.comparison] : [];
  $("#comparison").replaceChildren(...rows.map((row, i) => make("tr", {}, ...row.map((cell) => make(i ? "td" : "th", {}, cell)))));
}

for (const line of Object.values(lines)) line.addEventListener("input", draw);
on("#save-thresholds", "click", async () => {
  await ask("/thresholds", { review_above: value("review_above"), fail_above: value("fail_above") });
  notice("");
  await loadThresholds();
  $("#effect").prepend("Saved. ");
});
on("#export", "click", async () => {
  const href = URL.createObjectURL(await (await ask("/export")).blob());
  make("a", { href, download: `${app.name}-corrections.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});
on("#retrain", "click", () => ask("/retrain", { minutes: Number($("#minutes").value) || null }));
on("#switch", "click", async () => {
  await ask("/switch", {});
  notice("");
  await loadThresholds();
});
