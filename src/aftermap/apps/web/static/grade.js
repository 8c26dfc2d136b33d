// Choosing the images and footprints to grade, and asking for each round of grading.

import { byId, el, empty, fill } from "./dom.js";
import { showProposals } from "./labelling.js";
import { guarded } from "./notices.js";
import { RunView } from "./runs.js";
import { byDate, layersOf, onState, refresh } from "./state.js";

const choice = { image: null, before: null, buildings: null };

const view = new RunView("grade", "grade", {
  restore({ image, before, buildings }) {
    Object.assign(choice, { image, before, buildings });
    drawSetup();
  },
  shown(run) {
    showProposals(run, (use) => view.start({ ...run.request, use }));
    drawSetup();
    if (run?.outcome?.grading?.used) guarded(refresh)();
  },
});

function field(key, text, layers, usual, optional) {
  const known = layers.some(({ id }) => id === choice[key]) || (optional && choice[key] === "");
  const value = known ? choice[key] : usual?.id;
  return el("label", {}, text, el(
    "select",
    { name: key, "data-key": key, onchange: ({ target }) => (choice[key] = target.value) },
    optional && el("option", { value: "" }, "None"),
    layers.map(({ id, name, date }) => el("option", { value: id, selected: id === value }, date && `${date}: `, name)),
  ));
}

function start(event) {
  event.preventDefault();
  const chosen = [...new FormData(event.target)].map(([key, id]) => [key, id || null]);
  view.start({ kind: "grade", ...Object.fromEntries(chosen) });
}

function drawSetup() {
  const images = layersOf("optical").sort(byDate);
  const buildings = layersOf("buildings").sort(byDate);
  if (!images.length || !buildings.length) {
    return fill(byId("grade-setup"), empty("Nothing to grade yet", "Add a colour image taken after the disaster, and building footprints, under Data."));
  }
  const earlier = byDate(images[0], images.at(-1)) < 0 ? images[0] : null;
  const form = el(
    "form.fields",
    { onsubmit: start },
    field("image", "Image after", images, images.at(-1)),
    field("before", "Image before", images, earlier, true),
    field("buildings", "Footprints", buildings, buildings.at(-1)),
    el("button.primary", { type: "submit" }, "Start labelling"),
  );
  fill(
    byId("grade-setup"),
    view.run
      ? el("details", {}, el("summary", {}, "Images and footprints"), form)
      : [el("p.note", {}, "Label a few dozen buildings, and the rest are graded from your labels."), form],
  );
}

onState(drawSetup);
