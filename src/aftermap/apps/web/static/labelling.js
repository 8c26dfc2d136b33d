// Labelling the proposed buildings one at a time, by button or by key. Each label is saved as it is given.

import { call, fileUrl, path } from "./api.js";
import { byId, counted, el, fill } from "./dom.js";
import { frame, map, onMap, toLatLng } from "./map.js";
import { guarded } from "./notices.js";
import { mapInfo } from "./overlays.js";
import { currentTab, onTab } from "./tabs.js";

const GRADES = [
  { key: "1", grade: "no-damage", name: "No damage", sign: "Roof and walls whole" },
  { key: "2", grade: "minor-damage", name: "Minor", sign: "Roof parts missing, or water around" },
  { key: "3", grade: "major-damage", name: "Major", sign: "Partly collapsed, or deep in water or mud" },
  { key: "4", grade: "destroyed", name: "Destroyed", sign: "Collapsed, burnt or gone" },
  { key: "0", grade: "un-classified", name: "Cannot tell" },
];
const ring = L.circleMarker([0, 0], { radius: 20, color: "#ffd400", weight: 3, fill: false, interactive: false });
let round = null;
// Labels are saved in order, and grading waits for the last.
let saving = Promise.resolve();

function move(index) {
  round.index = Math.max(0, Math.min(index, round.proposals.length - 1));
  draw();
}

function label(grade) {
  const { run, labels, proposals, index } = round;
  const { uid } = proposals[index];
  labels.set(uid, grade);
  saving = saving.then(guarded(() =>
    call("PATCH", path`/runs/${run.id}/labels`, { labels: { [uid]: grade } }).catch((error) => {
      labels.delete(uid);
      draw();
      throw error;
    }),
  ));
  move(index + 1);
  if (index + 1 === proposals.length) byId("labelling").querySelector(".primary").focus();
}

async function point() {
  const info = round?.run.outcome.map && (await mapInfo(round.run.outcome.map));
  const at = currentTab() === "grade" && info?.frame === frame && round?.proposals[round.index]?.at;
  if (!at) return ring.remove();
  ring.setLatLng(toLatLng(at)).addTo(map);
  map.panInside(ring.getLatLng(), { padding: [60, 60] });
}

function building() {
  const { run, proposals, labels, index } = round;
  const proposal = proposals[index];
  const picture = (name, caption) =>
    name && el("figure", {}, el("img", { src: fileUrl(run.id, name), alt: `Building ${index + 1}, ${caption.toLowerCase()}` }), el("figcaption", {}, caption));
  const choice = ({ key, grade, name, sign }) =>
    el(`button.grade.${grade}`, { "data-key": key, title: sign, "aria-keyshortcuts": key, "aria-pressed": labels.get(proposal.uid) === grade, onclick: () => label(grade) }, el("kbd", {}, key), name);
  const thumbnail = ({ uid, after }, at) =>
    el(
      `button.${labels.get(uid) ?? "unlabelled"}`,
      { "data-key": `building ${at}`, "aria-current": at === index, "aria-label": `Building ${at + 1}: ${labels.get(uid) ?? "no label"}`, onclick: () => move(at) },
      el("img", { src: fileUrl(run.id, after), alt: "" }),
      labels.has(uid) && el("kbd", {}, GRADES.find(({ grade }) => grade === labels.get(uid)).key),
    );
  return [
    el("h2", {}, `Building ${index + 1} of ${proposals.length} `, el("small", {}, "How damaged is the outlined one?")),
    el("div.chips", {}, picture(proposal.before, "Before"), picture(proposal.after, "After")),
    el("div.grades", { role: "group", "aria-label": "Grade" }, GRADES.map(choice)),
    el("div.thumbnails", {}, proposals.map(thumbnail)),
  ];
}

function draw() {
  point();
  if (!round) return fill(byId("labelling"));
  const { labels, proposals, graded, next } = round;
  const action = (style, use, text) => el(style, { "data-key": text, disabled: !labels.size, onclick: () => saving.then(() => next(use)) }, text);
  fill(
    byId("labelling"),
    proposals.length > 0 && building(),
    el("div.downloads", {}, action("button.primary", false, `Grade from ${counted(labels.size, "label")}`), graded && action("button", true, "Use these grades")),
    graded && el("p.note", {}, round.run.outcome.grading.used ? "Answers and reports now use these grades." : "Answers and reports take no notice of these grades until you use them."),
  );
}

/** `next(use)` starts another round. */
export function showProposals(run, next) {
  const grading = run?.outcome?.grading;
  round = grading && { run, next, proposals: grading.proposals, labels: new Map(Object.entries(grading.labels)), graded: Object.keys(grading.counts).length > 0 };
  if (round) move(round.proposals.findIndex(({ uid }) => !round.labels.has(uid)));
  else draw();
}

window.addEventListener("keydown", (event) => {
  const elsewhere = event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("select, textarea, input:not([type=checkbox])");
  if (currentTab() !== "grade" || !round?.proposals.length || elsewhere) return;
  // By position too, since some keyboards need Shift for digits.
  const chosen = GRADES.find(({ key }) => key === event.key || `Digit${key}` === event.code);
  if (chosen) label(chosen.grade);
  else if (event.key === "Backspace") move(round.index - 1);
});
onTab(point);
onMap("rebuilt", point);
