// Earlier runs, to reopen, cancel or delete.

import { call, path } from "./api.js";
import { byId, el, empty, fill } from "./dom.js";
import { guarded } from "./notices.js";
import { cancelRun, forget, isActive, reopen } from "./runs.js";
import { state } from "./state.js";
import { currentTab, onTab } from "./tabs.js";

const STATUS = { queued: "Waiting", running: "Working", done: "Done", refused: "Not answered", failed: "Failed", cancelled: "Cancelled" };
const REFRESH_MS = 1500;
let timer = null;

export const when = (run) => new Date(run.created).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

const cancel = guarded((run) => cancelRun(run).then(draw));

const remove = guarded(async (run) => {
  if (!confirm(`Delete “${run.title}” and its files?`)) return;
  await call("DELETE", path`/runs/${run.id}`);
  forget(run.id);
  await draw();
});

function row(run) {
  const stale = run.status === "done" && run.revision !== state.revision;
  return el(
    "li.row",
    {},
    el(
      "button.earlier",
      { "data-key": run.id, onclick: guarded(() => reopen(run.id)) },
      el("bdi", {}, run.title),
      el("small", {}, el(`span.badge.${run.status}`, {}, STATUS[run.status]), ` ${when(run)}`, stale && " · data changed since"),
    ),
    isActive(run)
      ? el("button", { "data-key": `cancel ${run.id}`, onclick: () => cancel(run) }, "Cancel")
      : el("button.quiet", { "aria-label": `Delete ${run.title}`, title: "Delete", onclick: () => remove(run) }, "×"),
  );
}

const draw = guarded(async () => {
  if (currentTab() !== "history") return;
  const runs = await call("GET", path`/runs`);
  fill(byId("history"), runs.length ? el("ul.plain.lines", {}, runs.map(row)) : empty("No runs yet", "Answers, routes and reports are kept here, even after a restart."));
  clearTimeout(timer);
  if (runs.some(isActive)) timer = setTimeout(draw, REFRESH_MS);
});

onTab(draw);
