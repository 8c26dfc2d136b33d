// Calls to the server. A failure is thrown as an Error whose message is fit to show.

import { askForToken } from "./token.js";

const UNREACHABLE = "The workbench does not answer. Is “aftermap serve” still running?";

/** A template tag: path`/runs/${id}` escapes what it is given. */
export const path = (parts, ...values) => "/api/v1" + String.raw(parts, ...values.map(encodeURIComponent));

export const fileUrl = (run, name) => path`/runs/${run}/files/` + name.split("/").map(encodeURIComponent).join("/");

function failure(status, text) {
  let message = `The workbench replied with error ${status}.`;
  try {
    message = JSON.parse(text).error ?? message;
  } catch {
    // Not the workbench's own reply, so its status is all there is to tell.
  }
  return Object.assign(new Error(message), { status });
}

export async function call(method, url, body) {
  const content = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  let reply, text;
  try {
    reply = await fetch(url, { method, ...content });
    text = await reply.text();
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (reply.status === 401) {
    await askForToken();
    return call(method, url, body);
  }
  if (!reply.ok) throw failure(reply.status, text);
  return text ? JSON.parse(text) : null;
}

/** `fetch` cannot report the progress of an upload. */
export function upload(name, file, onBytes, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", path`/files/${name}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = (event) => onBytes(event.loaded);
    request.onload = () => (request.status < 300 ? resolve() : reject(failure(request.status, request.responseText)));
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onabort = () => reject(new Error("The upload was cancelled."));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
