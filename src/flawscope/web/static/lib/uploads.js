// Choosing or dropping pictures, and sending them one after another.

import { button, fill, h } from "./dom.js";
import { Refused } from "./server.js";
import { counted } from "./words.js";

const PICTURE = /^[^.].*\.(jpe?g|jfif|png|bmp|dib|tiff?|webp|gif|p[bgpn]m)$/i;
const MOST_REFUSALS_SHOWN = 3;

/** Each file is given to `take` as { file, folder }, where folder is the name of its parent. */
export function chooser(text, take, { wholeFolder = false } = {}) {
  const onchange = () => {
    const chosen = [...input.files].map((file) => ({
      file,
      folder: file.webkitRelativePath.split("/").at(-2),
    }));
    input.value = "";
    return take(chosen);
  };
  const input = h("input", {
    type: "file",
    multiple: true,
    webkitdirectory: wholeFolder,
    hidden: true,
    "aria-label": text,
    onchange,
  });
  return [button(text, () => input.click()), input];
}

export function takeDrops(element, take) {
  element.addEventListener("dragover", () => element.classList.add("dropping"));
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", async ({ dataTransfer }) => {
    element.classList.remove("dropping");
    const dropped = [...dataTransfer.items].filter((item) => item.kind === "file");
    const found = dropped.map((item) => filesIn(item.webkitGetAsEntry(), item.getAsFile()));
    await take((await Promise.all(found)).flat());
  });
  return element;
}

async function filesIn(entry, file) {
  if (!entry?.isDirectory) {
    file ??= await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, folder: entry?.fullPath.split("/").at(-2) }];
  }
  const reader = entry.createReader();
  const found = [];
  for (
    let some;
    (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;
  ) {
    for (const child of some) found.push(...(await filesIn(child)));
  }
  return found;
}

export function picturesAmong(chosen) {
  const byName = (a, b) => a.file.name.localeCompare(b.file.name, "en", { numeric: true });
  return chosen.filter(({ file }) => PICTURE.test(file.name)).sort(byName);
}

/** A line that tells how an upload goes. `send` gives a few words on what became of a picture. */
export function uploader() {
  const element = h("div.upload", { role: "status" });

  async function upload(chosen, send) {
    const pictures = picturesAmong(chosen);
    const [outcomes, refusals] = [[], []];
    const bar = h("progress", { max: pictures.length, value: 0, "aria-label": "Sent so far" });
    let isStopped = false;
    fill(
      element,
      h(
        "div.row",
        `Sending ${counted(pictures.length, "picture")}`,
        bar,
        button("Stop", () => (isStopped = true)),
      ),
    );
    try {
      for (const picture of pictures) {
        if (isStopped) break;
        await send(picture).then(
          (outcome) => outcomes.push(outcome),
          (error) =>
            error instanceof Refused ? refusals.push(error.message) : Promise.reject(error),
        );
        bar.value += 1;
      }
    } finally {
      fill(element, summary(outcomes, refusals, pictures.length, chosen.length));
    }
  }
  return { element, upload };
}

function summary(outcomes, refusals, pictures, files) {
  const said = [...Map.groupBy(outcomes, (outcome) => outcome)].map(
    ([words, all]) => `${all.length} ${words}`,
  );
  const unsent = pictures - outcomes.length - refusals.length;
  if (refusals.length) said.push(`${refusals.length} refused`);
  if (unsent) said.push(`${unsent} not sent`);
  if (files > pictures) said.push(`${counted(files - pictures, "other file")} left out`);
  return [
    h("p", pictures ? `${said.join(", ")}.` : "There was no picture among these files."),
    [...new Set(refusals)].slice(0, MOST_REFUSALS_SHOWN).map((why) => h("p.complaint", why)),
  ];
}
