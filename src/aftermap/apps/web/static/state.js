// The server's files, layers and road marks, and who is told when they change.

import { call, path } from "./api.js";
import { during } from "./notices.js";

export let state = { layers: [], files: [], marks: [], names: [], examples: [], frame: "earth" };

const listeners = [];
let latest = 0;

export const onState = (listener) => listeners.push(listener);

export const layersOf = (role) => state.layers.filter((layer) => layer.role === role && layer.kind !== "unread");

const moment = ({ date }) => (date === "before" ? "" : (date ?? "0"));

/** Earliest first: `before`, undated, by date, `after`. */
export const byDate = (a, b) => moment(a).localeCompare(moment(b));

export async function refresh() {
  const turn = ++latest;
  const reply = await during("Reading the files…", call("GET", path`/state`));
  if (turn !== latest) return;
  state = reply;
  for (const listener of listeners) listener(state);
}
