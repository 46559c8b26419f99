// The form states the cost first, and starts only what that statement was about.
import { byId, call, inBase64 } from "./common.js";
import { send } from "./form.js";

const MOST_FILE_BYTES = 3_000_000; // in base64, under the server's limit on a request

const form = byId("replay");
const { route } = form.dataset;
let estimated = null; // the body whose cost is shown
let edition = 0;

function showEstimate(body, summary = "") {
  estimated = body;
  byId("estimate").textContent = summary;
  byId("estimate").hidden = !body;
  byId("go").textContent = body ? "Start" : "Show the cost";
  for (const part of form.querySelectorAll("[data-source]")) part.hidden = part.dataset.source !== byId("source").value;
}

async function conversations() {
  const [source] = byId("source").selectedOptions;
  if (source.value === "same_as") return { same_as: source.dataset.id };
  if (source.value === "sample") return { sample: Number(byId("sample").value) };
  const [file] = byId("file").files;
  if (!file) throw new Error("Pick a file first.");
  if (file.size > MOST_FILE_BYTES) throw new Error("This file is over 3 MB; give it to the command line.");
  return call("POST", "/replay_inputs", { file_name: file.name, data: await inBase64(file), labelled: route !== "/replays" });
}

async function estimate() {
  const asked = edition;
  const submissions = byId("models") ? [...byId("models").querySelectorAll(":checked")].map((box) => box.value) : undefined;
  if (submissions?.length < 2) throw new Error("Tick at least two models.");
  if (!byId("judge").value) throw new Error("Choose a judge.");
  const body = { submissions, judge: byId("judge").value, rubric: byId("rubric").value, ...(await conversations()) };
  const plan = await send(form, `${route}?dryrun=true`, body);
  if (plan && asked === edition) showEstimate(body, plan.summary);
}

form.addEventListener("input", () => {
  ++edition;
  showEstimate(null);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!estimated) return estimate().catch((error) => (byId("problem").textContent = error.message));
  const made = await send(form, route, estimated);
  if (made) location.assign(`/ui/replays/${made.replay_id}`);
});

showEstimate(null);
