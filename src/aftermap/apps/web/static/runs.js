// A panel's run: starting it, following its steps, cancelling it, and showing how it ended.

import { call, path } from "./api.js";
import { byId, el, fill, problem } from "./dom.js";
import { closeEvidence } from "./evidence.js";
import { clearNotice, during, guarded } from "./notices.js";
import { outcomeOf } from "./outcome.js";
import { showResult } from "./overlays.js";
import { onState, state } from "./state.js";
import { currentTab, onTab, openTab } from "./tabs.js";

const RETRY_MS = 2000;
const views = new Map();

export const isActive = (run) => ["queued", "running"].includes(run?.status);

export const cancelRun = (run) => call("POST", path`/runs/${run.id}/cancel`);

export async function reopen(id) {
  const run = await call("GET", path`/runs/${id}`);
  const view = views.get(run.request.kind);
  view.hooks.restore?.(run.request);
  view.earlier = null;
  view.follow(run);
  openTab(view.tab);
}

export function forget(id) {
  for (const view of views.values()) if (view.run?.id === id) view.clear();
}

// The data is seen as it is, with no result over it.
onTab((name) => {
  closeEvidence();
  if (name === "data") showResult(null);
});

export class RunView {
  run = null;
  // The same request's last outcome, to show what a change of data did to it.
  earlier = null;
  #turn = 0;

  /**
   * Hooks: `restore(request)` fills the panel's form from a reopened run, `shown(run)` hears of each run's start and
   * end, and `mapOf(outcome)` picks another map than the outcome's own.
   */
  constructor(kind, tab, hooks = {}) {
    Object.assign(this, { tab, hooks, box: byId(`${tab}-run`) });
    views.set(kind, this);
    onState(() => this.run?.outcome && this.#draw());
    onTab((name) => name === tab && this.#present());
  }

  async start(request) {
    const turn = ++this.#turn;
    clearNotice();
    const same = this.run && Object.entries(request).every(([key, value]) => JSON.stringify(value) === JSON.stringify(this.run.request[key]));
    this.earlier = same ? (this.run.outcome ?? this.earlier) : null;
    this.#set(null);
    fill(this.box, el("div.working", {}, el("span", { role: "status" }, "Starting…"), el("progress", { "aria-label": "Progress" })));
    try {
      const run = await call("POST", path`/runs`, request);
      if (turn === this.#turn) await this.follow(run);
    } catch (error) {
      if (turn === this.#turn) fill(this.box, problem(error.message));
    }
  }

  clear() {
    this.#turn++;
    this.#set(null);
  }

  async follow(run) {
    const turn = ++this.#turn;
    this.#set(run);
    while (isActive(run)) {
      try {
        run = await during("Working…", call("GET", path`/runs/${run.id}?seen=${run.progress.length}`));
      } catch (error) {
        if (turn !== this.#turn) return;
        fill(this.box, problem(error.message));
        if (error.status) return;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      if (turn !== this.#turn) return;
      this.#set(run);
    }
  }

  #set(run) {
    const progressed = isActive(run) && run.id === this.run?.id;
    this.run = run;
    this.#draw();
    if (progressed) return;
    this.hooks.shown?.(run);
    if (currentTab() === this.tab) this.#present();
  }

  #present() {
    closeEvidence();
    history.replaceState(null, "", this.run ? `#${this.run.id}` : location.pathname);
    const outcome = this.run?.outcome;
    showResult((outcome && (this.hooks.mapOf?.(outcome) ?? outcome.map)) ?? null);
  }

  #draw() {
    const { run } = this;
    this.box.dataset.status = run?.status ?? "";
    if (!run) return fill(this.box);
    const again = (text) => el("button", { "data-key": "again", onclick: () => this.start(run.request) }, text);
    if (isActive(run)) return this.#drawProgress();
    if (run.status === "cancelled") return fill(this.box, el("div.working.row", {}, el("span", { role: "status" }, "Cancelled."), again("Run again")));
    if (!run.outcome) return fill(this.box, problem(run.error ?? "The work failed."), again("Try again"));
    const stale = run.revision !== state.revision && !run.request.use;
    fill(
      this.box,
      stale && el("div.stale.row", {}, el("span", {}, "Out of date: the data or road marks have changed."), again("Update")),
      outcomeOf(run, this.earlier),
    );
  }

  /** Lines are added in place: a button that was replaced under the pointer would lose its click. */
  #drawProgress() {
    const { run, box } = this;
    if (box.firstChild?.dataset.run !== run.id) {
      const cancel = el("button", { onclick: guarded(() => cancelRun(run)) }, "Cancel");
      const head = el("div.row", {}, el("strong"), cancel);
      fill(box, el("div.working", { "data-run": run.id }, head, el("progress", { "aria-label": "Progress" }), el("ol.progress", { role: "log" })));
    }
    box.querySelector("strong").textContent = run.status === "queued" ? "Waiting for other work to end…" : "Working…";
    const lines = box.querySelector("ol");
    lines.append(...run.progress.slice(lines.children.length).map((line) => el("li", {}, line)));
    lines.scrollTop = lines.scrollHeight;
  }
}
