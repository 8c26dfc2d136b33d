// Asking for the situation report.

import { call, path } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { when } from "./history.js";
import { guarded } from "./notices.js";
import { RunView } from "./runs.js";
import { onTab } from "./tabs.js";

const since = byId("since");

const listEarlier = guarded(async () => {
  const reports = (await call("GET", path`/runs`)).filter((run) => run.request.kind === "assess" && run.status === "done");
  const option = (run) => el("option", { value: run.id, selected: run.id === since.value }, `The report of ${when(run)}`);
  fill(since, el("option", { value: "" }, "No earlier report"), reports.map(option));
  byId("since-field").hidden = !reports.length;
});

const view = new RunView("assess", "report", { shown: (run) => run?.outcome && listEarlier() });

byId("report-form").addEventListener("submit", (event) => {
  event.preventDefault();
  view.start({ kind: "assess", since: since.value || null });
});
onTab((name) => name === "report" && listEarlier());
