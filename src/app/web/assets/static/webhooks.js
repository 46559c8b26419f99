import { byId, call, pause, refresh } from "./common.js";
import { send } from "./form.js";

const form = byId("new-webhook");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { url, types } = form.elements;
  const body = { url: url.value, types: types.value.split(/[\s,]+/).filter(Boolean) };
  const added = await send(form, "/webhooks", body);
  if (!added) return;
  form.reset();
  byId("issued-secret").textContent = added.secret;
  byId("issued").hidden = false;
  await refresh();
});

document.addEventListener("click", async ({ target }) => {
  const { retry, remove, origin } = target.dataset;
  if (!retry && !(remove && confirm(`Remove the webhook at ${origin}? It gets no more events.`))) return;
  try {
    await (retry ? call("POST", `/webhooks/${retry}/retry`) : call("DELETE", `/webhooks/${remove}`));
    await refresh();
  } catch (error) {
    byId("problem").textContent = error.message;
  }
});

for (;;) {
  await pause(3000);
  if (!document.hidden) await refresh().catch(() => {}); // the server may be restarting
}
