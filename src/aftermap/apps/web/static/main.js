// Starts the page. Each panel's module wires itself up; the map comes first, since the others draw on it.

import "./overlays.js";
import "./names.js";
import "./identify.js";
import "./uploads.js";
import "./ask.js";
import "./route.js";
import "./grade.js";
import "./report.js";
import { byId } from "./dom.js";
import { guarded } from "./notices.js";
import { reopen } from "./runs.js";
import { onState, refresh } from "./state.js";
import { openTab } from "./tabs.js";

onState(({ name, synthetic }) => {
  byId("event-name").textContent = name || "Workbench";
  document.title = name ? `${name} · Aftermap` : "Aftermap workbench";
  byId("synthetic").hidden = !synthetic;
});

// The address names the run in view, so that a reload comes back to it.
const run = location.hash.slice(1);
openTab("data");
guarded(async () => {
  await refresh();
  if (run) await reopen(run);
})();
