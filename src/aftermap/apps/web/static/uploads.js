// Sending files, with progress.

import { upload } from "./api.js";
import { byId, counted, el, fill, problem } from "./dom.js";
import { acceptDrops, picked } from "./dropping.js";
import { guarded } from "./notices.js";
import { refresh, state } from "./state.js";
import { openTab } from "./tabs.js";

const box = byId("uploads");
let queue = Promise.resolve();

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

/** The server keeps one flat folder, so files of one name in two folders, and their sidecars, take their folders' names. */
function named(files) {
  const stem = (file) => file.name.split(".")[0];
  const seen = new Set();
  const clashing = new Set();
  for (const { file } of files) (seen.has(file.name) ? clashing.add(stem(file)) : seen.add(file.name));
  return files.map(({ path, file }) => ({ file, name: clashing.has(stem(file)) ? path.replaceAll("/", "_") : file.name }));
}

async function send(files) {
  openTab("data");
  if (!files.length) return fill(box, problem("There are no files in that."));
  const stop = new AbortController();
  const bar = el("progress", { max: files.reduce((sum, { file }) => sum + file.size, 0) || 1, value: 0, "aria-label": "Upload" });
  const caption = el("span", { role: "status" });
  const cancel = el("button", { onclick: () => stop.abort() }, "Cancel");
  fill(box, el("div.working", {}, el("div.row", {}, caption, cancel), bar));
  const problems = [];
  let sent = 0;
  for (const [index, { name, file }] of named(files).entries()) {
    caption.textContent = `Adding ${name} (${index + 1} of ${files.length})`;
    try {
      if (file.size > state.max_upload_bytes) throw new Error(`It is ${size(file.size)}, and the limit is ${size(state.max_upload_bytes)}.`);
      await upload(name, file, (bytes) => (bar.value = sent + bytes), stop.signal);
    } catch (error) {
      const left = files.length - index;
      problems.push(stop.signal.aborted ? `Cancelled: ${counted(left, "file")} not added.` : `${name} was not added. ${error.message}`);
      if (stop.signal.aborted) break;
    }
    sent += file.size;
  }
  caption.textContent = "Reading the files…";
  bar.removeAttribute("value");
  cancel.remove();
  await refresh().finally(() => fill(box, problems.map(problem)));
}

function receive(files) {
  queue = queue.then(guarded(async () => send(await files)));
}

acceptDrops(receive);
for (const [button, id] of [["choose-files", "file-picker"], ["choose-folder", "folder-picker"]]) {
  const picker = byId(id);
  byId(button).addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    if (picker.files.length) receive(picked(picker.files));
    picker.value = "";
  });
}
