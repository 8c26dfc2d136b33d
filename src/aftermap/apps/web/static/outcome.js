// A finished run: its answer or refusal, figures, caveats and downloads.

import { fileUrl, path } from "./api.js";
import { caveats, counted, el, spelt } from "./dom.js";
import { figureValue, showEvidence, stepCard } from "./evidence.js";
import { state } from "./state.js";

const HEADINGS = { ask: "Answer", route: "Route", assess: "Situation report", grade: "Damage grading" };
const MAIN_FILES = { "report.pdf": "Report (PDF)", "report.html": "Report (web page)", "tables.xlsx": "Tables (Excel)", "layers.gpkg": "Layers (QGIS)" };
const SHOWN_FIGURES = 8;
const SHOWN_WARNINGS = 5;

function downloads({ id, request, outcome: { files } }) {
  const link = (name, text, style = "a.button") => el(style, { href: fileUrl(id, name), download: "" }, text);
  const main = [
    ...Object.entries(MAIN_FILES).filter(([name]) => files.includes(name) && request.kind === "assess"),
    ...files.filter((name) => name.endsWith(".gpx")).map((name) => [name, "Download GPX"]),
    ...files.filter((name) => request.kind === "grade" && name.endsWith(".geojson")).map((name) => [name, "Buildings (GeoJSON)"]),
  ];
  const archive = el("a", { href: path`/runs/${id}/archive`, download: "" }, "All of them, as a zip");
  return {
    main: main.length > 0 && el("div.downloads", {}, main.map(([name, text], index) => link(name, text, index ? "a.button" : "a.button.primary"))),
    rest: files.length > 0 && el("details", {}, el("summary", {}, `${counted(files.length, "file")} to download`),
      el("ul.notes", {}, el("li", {}, archive), files.map((name) => el("li", {}, link(name, name, "a"))))),
  };
}

function tile(figure, outcome, earlier) {
  const was = earlier?.figures.find(({ name }) => name === figure.name)?.text;
  const button = el(
    "button.figure",
    { "data-key": `figure ${figure.name}`, "data-name": figure.name, "aria-controls": "evidence", onclick: () => showEvidence(figure, outcome, button) },
    el("span.label", {}, figure.label),
    figureValue(figure),
    was !== undefined && el("span.was", {}, was === figure.text ? "unchanged" : `was ${was}`),
  );
  return button;
}

function figures(outcome, earlier) {
  const tiles = outcome.figures.map((figure) => tile(figure, outcome, earlier));
  const more = tiles.slice(SHOWN_FIGURES);
  return tiles.length > 0 && [
    el("div.figures", {}, tiles.slice(0, SHOWN_FIGURES)),
    el("p.note", {}, "Click a figure for its evidence and its layer."),
    more.length > 0 && el("details", {}, el("summary", {}, counted(more.length, "more figure")), el("div.figures", {}, more)),
  ];
}

function gradeCounts({ counts, ranges }) {
  const range = (grade) => ranges[grade]?.join(" to ");
  const row = ([grade, count]) =>
    el(`tr.${grade}`, {}, el("th", { scope: "row" }, spelt(grade.replace("-", " "))), el("td", {}, count.toLocaleString("en")), el("td", {}, range(grade)));
  const head = el("tr", {}, ["Grade", "Buildings", "Likely range"].map((name) => el("th", { scope: "col" }, name)));
  return Object.keys(counts).length > 0 && el("table.counts", {}, head, Object.entries(counts).map(row));
}

/** Warnings about this result come before those about the files, which the Data tab shows too. */
function ownFirst(warnings) {
  const general = (warning) => Number(state.warnings.includes(warning));
  return warnings.toSorted((a, b) => general(a) - general(b));
}

export function outcomeOf(run, earlier) {
  const { outcome } = run;
  const refused = run.status === "refused";
  const files = downloads(run);
  return [
    el(
      refused ? "div.verdict.refusal" : "div.verdict",
      { role: "status" },
      el("p.kicker", {}, refused ? "Not answered" : HEADINGS[run.request.kind]),
      el("p.text", { dir: "auto" }, outcome.text || run.error || run.title),
      !refused && outcome.reading && el("p.note", {}, el("b", {}, "Read as: "), outcome.reading),
    ),
    files.main,
    figures(outcome, earlier),
    outcome.grading && gradeCounts(outcome.grading),
    caveats({ ...outcome, warnings: ownFirst(outcome.warnings) }, SHOWN_WARNINGS),
    outcome.steps.length > 0 && el("details", {}, el("summary", {}, counted(outcome.steps.length, "step")), el("ol.steps", {}, outcome.steps.map((step) => stepCard(step)))),
    files.rest,
  ];
}
