import { byId, call, element, inBase64, refresh } from "./common.js";

const PART_BYTES = 600_000; // in base64, under the 1 MB that proxies allow
const WHY = {
  new: "No submission has this name.",
  chosen: "You chose it.",
  earlier: "As in an earlier import.",
  id: "It has this id.",
  name: "It has this name.",
};

const form = byId("import");
const progress = byId("progress");
const matches = new Map(); // the choices made since the file was picked

async function upload(file) {
  let next = { file_name: file.name, offset: 0 };
  do {
    progress.value = next.offset / Math.max(1, file.size);
    const data = await inBase64(file.slice(next.offset, next.offset + PART_BYTES));
    const stored = await call("POST", "/uploads", { ...next, data });
    next = { upload_id: stored.upload_id, offset: stored.bytes };
  } while (next.offset < file.size);
  progress.removeAttribute("value");
  return next.upload_id;
}

function modelRow(model, isDryRun) {
  const choice = Object.assign(element("input", ""), {
    value: model.submission_id ?? "",
    placeholder: "A new row",
    disabled: !isDryRun,
    ariaLabel: `Submission for ${model.name}`,
  });
  choice.setAttribute("list", "submissions");
  choice.addEventListener("input", () => matches.set(model.name, choice.value.trim()));
  const why = model.candidates.length ? `Several have this name: ${model.candidates.join(", ")}.` : WHY[model.match];
  const votes = model.votes.toLocaleString("en");
  const cells = [["model", model.name], ["number", votes], ["", choice], ["wide wrapped muted", why]];
  return element("tr", "", ...cells.map(([className, content]) => element("td", className, content)));
}

function show(report) {
  const [added, known] = [report.votes_added, report.votes_already_here].map((count) => count.toLocaleString("en"));
  byId("counts").textContent = `Votes ${report.dryrun ? "to add" : "added"}: ${added}. Already here: ${known}.`;
  const tags = report.tags.length ? [`Tags: ${report.tags.join(", ")}.`] : [];
  byId("notes").replaceChildren(...[...report.notes, ...tags].map((note) => element("li", "", note)));
  const rows = report.models.filter((model) => model.votes > 0).map((model) => modelRow(model, report.dryrun));
  byId("models").querySelector("tbody").replaceChildren(...rows);
  byId("models").hidden = rows.length === 0;
  byId("confirm").hidden = !report.dryrun || rows.length + report.judge_ratings.length === 0;
  byId("report").hidden = false;
}

async function attempt(work) {
  if (!progress.hidden) return;
  byId("problem").textContent = "";
  progress.hidden = false;
  try {
    await work();
  } catch (error) {
    byId("problem").textContent = error.message;
    if (error.message.includes("--repeats")) byId("repeats-field").hidden = false;
  } finally {
    progress.hidden = true;
  }
}

async function send(isDryRun) {
  const [file] = byId("file").files;
  if (!file) throw new Error("Pick a file first.");
  const body = { upload_id: await upload(file), matches: Object.fromEntries(matches), repeats: byId("repeats").value || null };
  const report = await call("POST", `/imports?dryrun=${isDryRun}`, body);
  if (file === byId("file").files[0]) show(report);
  await refresh();
}

byId("file").addEventListener("change", () => {
  matches.clear();
  byId("repeats").value = byId("problem").textContent = "";
  byId("report").hidden = byId("repeats-field").hidden = true;
});
byId("repeats").addEventListener("change", () => (byId("report").hidden = true));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(() => send(true));
});
byId("confirm").addEventListener("click", () => attempt(() => send(false)));

document.addEventListener("click", ({ target }) => {
  const { undo } = target.dataset;
  if (!undo || !confirm("Delete the votes that this import added? The ratings are fitted again.")) return;
  attempt(async () => {
    await call("POST", `/imports/${undo}/undo`);
    location.reload();
  });
});
