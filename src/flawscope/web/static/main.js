// The page's frame: the model, the tabs, uploads and the live figures.

import { reset, updateList } from "./review.js";
import { $, app, askJson, guarded, make, notice, on, request } from "./shared.js";
import { drawTraining, loadThresholds } from "./tune.js";

const CLUTTER = /^\.|\.(txt|db|ini|json|jsonl|xml|ya?ml|csv|html|md)$/i;
const all = (selector) => document.querySelectorAll(selector);

async function refresh() {
  const name = app.name;
  const state = await askJson("");
  if (name !== app.name) return;
  app.state = state;
  for (const element of all("[data-job]")) element.hidden = element.dataset.job !== state.job;
  $("#warnings").replaceChildren(...state.warnings.map((warning) => make("p", {}, warning)));
  $("#waiting").textContent = state.to_review || "";
  const outcomes = Object.entries(state.outcomes);
  const total = outcomes.reduce((sum, [, count]) => sum + count, 0);
  $("#yield").replaceChildren(
    ...(total ? [make("div", {}, `Yield of the last ${total}`)] : []),
    ...outcomes.map(([outcome, count]) => make(
      "div", {}, make("b", { class: outcome }, outcome), `${count} (${((100 * count) / total).toFixed(1)}%)`,
    )),
  );
  drawOrder(state.job === "boards" ? state.order : []);
  if (app.tab === "tune") drawTraining();
  else await updateList();
}

function drawOrder(lines) {
  $("#order").hidden = !lines.length;
  $("#order-lines").replaceChildren(make("div", {}, "Order"), ...lines.map(({ product, quantity, planned }) => make(
    "div", {}, make("span", {}, product), make("b", { class: planned >= quantity ? "pass" : "" }, `${planned} of ${quantity}`),
  )));
}

async function open(tab) {
  app.tab = tab;
  for (const button of all("[data-tab]")) button.toggleAttribute("aria-current", button.dataset.tab === tab);
  for (const element of all("[data-in]")) element.hidden = element.dataset.in !== tab;
  $("#work").hidden = tab === "tune";
  $("#tune").hidden = tab !== "tune";
  notice("");
  await reset();
  await refresh();
  if (tab === "tune") await loadThresholds();
}

async function upload(files) {
  const [name, review, failures] = [app.name, app.tab === "review", []];
  $("#follow").checked = true;
  const pictures = files.filter((file) => !CLUTTER.test(file.name));
  const query = new URLSearchParams({ review, each_board: true, for_order: !review });
  if ($("#scale").value) query.set("mm_per_px", $("#scale").value);
  // Only the server knows which frames and faces make a board, so then it gets them all at once.
  for (const lot of app.state.joins ? [pictures] : pictures.map((file) => [file])) {
    const form = new FormData();
    for (const file of lot) form.append("files", file, file.webkitRelativePath || file.name);
    const response = await request(`/inspect/${encodeURIComponent(name)}/batch?${query}`, form);
    failures.push(...(await response.json()).flatMap(({ error }) => error ?? []));
  }
  notice(failures.slice(0, 5).join("\n"));
  await refresh();
}

async function poll() {
  await refresh().catch(() => $("#warnings").replaceChildren(make("p", {}, "The server does not answer.")));
  setTimeout(poll, 1000);
}

for (const button of all("[data-tab]")) button.addEventListener("click", guarded(() => open(button.dataset.tab)));
for (const input of ["#files", "#folder"]) {
  on(input, "change", ({ target }) => upload([...target.files]).finally(() => (target.value = "")));
}
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", guarded((event) => {
  event.preventDefault();
  return upload([...event.dataTransfer.files]);
}));
on("#new-order", "click", async ({ target }) => {
  target.blur();
  if (confirm("Set every product of the order back to 0 pieces?")) await request("/order/new", {});
  await refresh();
});
on("#model", "change", ({ target }) => {
  app.name = target.value;
  target.blur();
  return open(app.tab);
});

const names = await (await request("/api/models")).json();
$("#model").append(...names.map((name) => make("option", {}, name)));
app.name = names[0];
await open("live");
poll();
