import { byId } from "./common.js";
import { send } from "./form.js";
import { armsOf } from "./shares.js";

const form = byId("new");
const shares = [...form.querySelectorAll(".share")];

function hideControl() {
  for (const input of shares) input.closest("label").hidden = input.dataset.id === byId("control").value;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const chosen = shares.filter((input) => Number(input.value) && !input.closest("[hidden]"));
  if (chosen.length === 0) {
    byId("problem").textContent = "Give at least one submission a share of the users.";
    return;
  }
  const guarded = byId("guarded").value.trim();
  const made = await send(form, "/experiments", {
    name: byId("name").value.trim(),
    arms: armsOf(byId("control").value, chosen),
    metric: byId("metric").value.trim() || undefined,
    lower_is_better: byId("lower").checked || undefined,
    guardrails: guarded ? [{ metric: guarded, [byId("side").value]: Number(byId("margin").value) }] : [],
  });
  if (made) location.assign(`/ui/experiments/${made.experiment_id}`);
});

byId("control").addEventListener("change", hideControl);
hideControl();
