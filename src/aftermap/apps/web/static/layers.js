// The list of layers, where roles and dates are seen and corrected.

import { call, path } from "./api.js";
import { byId, caveats, counted, el, fill, list, problem, spelt } from "./dom.js";
import { clearNotice, during, guarded } from "./notices.js";
import { onState, refresh, state } from "./state.js";
import { openTab } from "./tabs.js";

const ROLE_NAMES = { sar: "Radar image", optical: "Optical image", dem: "Elevation", area: "Area of interest", ignore: "Ignore this layer" };
const KIND_NAMES = { raster: "raster", table: "table", model: "model" };

export const roleName = (role) => ROLE_NAMES[role] ?? spelt(role);

// The list is drawn again after a refusal too, so that it never shows a choice that the server did not take.
const correct = guarded((layer, role, date) => {
  clearNotice();
  const correction = { role: role || null, date: date?.trim() || null };
  return during("Reading the files…", call("PUT", path`/layers/${layer.id}`, correction)).finally(refresh);
});

const remove = guarded(async (name) => {
  if (!confirm(`Remove ${name} from the workbench? Your own copy is not touched.`)) return;
  await call("DELETE", path`/files/${name}`);
  await refresh();
});

function removal(name) {
  const uploaded = state.files.some((file) => file.name === name && file.uploaded);
  return uploaded && el("button.quiet", { "aria-label": `Remove ${name}`, title: "Remove", onclick: () => remove(name) }, "×");
}

function card(layer) {
  const change = () => correct(layer, role.value, date.value);
  const role = el(
    "select",
    { "aria-label": `Role of ${layer.name}`, "data-key": `role ${layer.id}`, onchange: change },
    !layer.role && el("option", { value: "" }, "Choose a role…"),
    [...new Set([...state.roles, layer.role ?? "ignore"])].map((name) => el("option", { value: name, selected: name === layer.role }, roleName(name))),
  );
  const date = el("input", {
    "aria-label": `Date of ${layer.name}`, "data-key": `date ${layer.id}`, value: layer.date, placeholder: "Date",
    title: "Such as 2021-07-18, or before, or after", onchange: change,
  });
  const unprefixed = (note) => (note.startsWith(`${layer.file}: `) ? note.slice(layer.file.length + 2).replace(/^./, (first) => first.toUpperCase()) : note);
  const part = state.layers.some((other) => other !== layer && other.file === layer.file) && layer.name;
  const size = layer.count === null ? KIND_NAMES[layer.kind] : counted(layer.count, layer.kind === "table" ? "row" : "feature");
  return el(
    layer.role ? "li.layer" : "li.layer.unknown",
    {},
    el("div.row", {}, el("h3", {}, el("bdi", {}, layer.file), " ", el("small", {}, [part, size].filter(Boolean).join(" · "))), removal(layer.file)),
    el("div.row", {}, role, date),
    !layer.role && el("p.note", {}, "Not recognised, so no figure uses it until it has a role."),
    layer.corrected && el("p.note", {}, "Set by you. ", el("button.link", { onclick: () => correct(layer) }, "Undo")),
    caveats({ warnings: layer.warnings.map(unprefixed), assumptions: layer.assumptions.map(unprefixed) }),
  );
}

const unread = (file) => el("li.layer", {}, el("div.row", {}, el("h3", {}, file.name), removal(file.name)), problem(file.problem));

onState(({ layers, files, warnings, problem: trouble }) => {
  const unknownFirst = layers.toSorted((a, b) => Boolean(a.role) - Boolean(b.role));
  const failed = files.filter((file) => file.problem);
  const told = new Set([...layers.flatMap((layer) => layer.warnings), ...files.map((file) => file.problem)]);
  fill(
    byId("layers"),
    trouble && problem(trouble),
    list("ul.warnings", warnings.filter((warning) => !told.has(warning))),
    layers.length > 0 && [
      el("h2", {}, counted(layers.length, "layer")),
      el("p.note", {}, "Check each role: the figures rest on them. Then ", el("button.link", { onclick: () => openTab("ask") }, "ask a question"),
        " or ", el("button.link", { onclick: () => openTab("report") }, "make the report"), "."),
    ],
    el("ul.plain", {}, failed.filter((file) => file.uploaded).map(unread), unknownFirst.map(card)),
    list("ul.notes", failed.filter((file) => !file.uploaded).map((file) => file.problem)),
  );
});
