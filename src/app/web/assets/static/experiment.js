// Keeps an experiment's page up to date, and sends the admin's commands.
import { byId, call, pause, refresh } from "./common.js";
import { armsOf } from "./shares.js";

const { id, control } = byId("outcome").dataset;

async function attempt(method, path, body) {
  byId("problem").textContent = "";
  try {
    await call(method, path, body);
    await refresh();
  } catch (error) {
    byId("problem").textContent = error.message;
  }
}

document.addEventListener("click", ({ target }) => {
  const { promote } = target.dataset;
  if (promote && confirm("Make it the champion? The experiment ends, and it answers everyone.")) {
    attempt("POST", `/models/${promote}/promote`, {});
  } else if (target.id === "stop" && confirm("End it? The champion will answer everyone.")) {
    attempt("POST", `/experiments/${id}/stop`);
  }
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt("PUT", `/experiments/${id}`, { arms: armsOf(control, [...event.target.querySelectorAll(".share")]) });
});

while (byId("outcome").dataset.status === "running") {
  await pause(3000);
  if (!document.hidden) await refresh().catch(() => {}); // the server may be restarting
}
