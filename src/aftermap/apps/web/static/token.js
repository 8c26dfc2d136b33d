// Asking for the token of a workbench that is served beyond this computer.

import { byId } from "./dom.js";

const dialog = byId("token-dialog");
let asking = null;

dialog.addEventListener("cancel", (event) => event.preventDefault());

byId("token-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  // The right token earns a cookie, which map tiles and downloads need: they cannot send a header.
  const reply = await fetch(`/?token=${encodeURIComponent(byId("token").value.trim())}`)
    .then(() => fetch("/api/v1/runs"))
    .catch(() => null);
  byId("token-wrong").hidden = Boolean(reply?.ok);
  if (reply?.ok) dialog.close();
});

/** Resolves once the token has been given. Calls made meanwhile share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    dialog.addEventListener("close", resolve, { once: true });
    dialog.showModal();
  }).then(() => {
    asking = null;
  });
  return asking;
}
