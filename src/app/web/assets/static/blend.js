import { byId } from "./common.js";
import { send } from "./form.js";

const form = byId("blend");

const MOST_WEIGHT = 16; // a blend lists a member once for each unit
const members = [...form.querySelectorAll(".member")].map((row) => {
  const [box, weight] = row.querySelectorAll("input");
  return { box, weight, share: row.querySelector("output") };
});
const chosen = () => members.filter(({ box }) => box.checked);
const totalWeight = () => chosen().reduce((sum, { weight }) => sum + Number(weight.value), 0);

function showShares() {
  byId("problem").textContent = "";
  for (const { box, weight, share } of members) {
    weight.disabled = !box.checked;
    share.value = box.checked && weight.value > 0 ? `${Math.round((100 * weight.value) / totalWeight())}%` : "";
  }
}

function findProblem() {
  if (chosen().length < 2) return "Tick at least two members.";
  const areWhole = chosen().every(({ weight }) => weight.value && weight.checkValidity());
  return areWhole && totalWeight() <= MOST_WEIGHT ? "" : `Weights are whole numbers from 1, and add up to ${MOST_WEIGHT} at most.`;
}

showShares();
form.addEventListener("input", showShares);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("problem").textContent = findProblem();
  if (findProblem()) return;
  const submissions = chosen().flatMap(({ box, weight }) => Array(Number(weight.value)).fill(box.value));
  const made = await send(form, "/models/submit_blend", { submissions, model_name: byId("model_name").value, staged: byId("staged").checked });
  if (made) location.assign(`/ui/submissions/${made.submission_id}`);
});
