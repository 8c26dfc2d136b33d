// Files from a drop or a picker, each with its path inside the folder that was given.

const hidden = (path) => path.split("/").some((part) => part.startsWith(".") || part === "__MACOSX");

const visible = (files) => files.filter(({ path }) => !hidden(path));

async function filesUnder(entry) {
  if (entry.isFile) {
    return [{ path: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is listed in batches, and an empty batch ends it.
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const child of batch) found.push(...(await filesUnder(child)));
  }
  return found;
}

export const picked = (files) => visible([...files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));

async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? visible((await Promise.all(entries.map(filesUnder))).flat()) : picked(transfer.files);
}

/** Makes the whole window a drop target. `receive` is given a promise of the files. */
export function acceptDrops(receive) {
  let depth = 0;
  const on = (name, step, then) =>
    window.addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      depth = Math.max(0, step(depth));
      document.body.classList.toggle("dropping", depth > 0);
      then?.(event);
    });
  on("dragenter", (n) => n + 1);
  on("dragover", (n) => n);
  on("dragleave", (n) => n - 1);
  on("drop", () => 0, (event) => receive(dropped(event.dataTransfer)));
}
