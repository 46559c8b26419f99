// Follows a running replay, and sends its owner's commands.
import { byId, call, pause, refresh } from "./common.js";

const path = `/replays/${byId("outcome").dataset.id}`;

document.addEventListener("click", async ({ target }) => {
  try {
    if (target.id === "stop") {
      await call("POST", `${path}/stop`);
      await refresh();
    } else if (target.id === "delete" && confirm("Delete it? Its conversations, replies and verdicts go too, unless another replay has them.")) {
      await call("DELETE", path);
      location.assign("/ui/replays");
    }
  } catch (error) {
    byId("problem").textContent = error.message;
  }
});

while (byId("outcome").dataset.status === "running") {
  await pause(1000);
  if (!document.hidden) await refresh().catch(() => {}); // the server may be restarting
}
