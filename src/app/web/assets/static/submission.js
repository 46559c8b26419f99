// Keeps a submission's page up to date, and sends its owner's commands.
import { byId, call, element, pause, refresh } from "./common.js";

const { id, status: firstStatus } = byId("summary").dataset;
const status = () => byId("summary").dataset.status;
const log = byId("log");

// A reload would cancel a link that has just been followed.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));
addEventListener("pageshow", () => (isLeaving = false));

function showProgress({ stage, progress }) {
  const line = byId("progress");
  line.hidden = !progress;
  if (!progress) return;
  const [bar, label] = line.children;
  if (progress.share === null) bar.removeAttribute("value");
  else bar.value = progress.share;
  label.textContent = [stage?.replace("_", " "), progress.detail].filter(Boolean).join(": ");
}

// Resolves to whether anything has happened.
async function followLog() {
  const news = await call("GET", `/ui/submissions/${id}/log?logs_after=${log.children.length}`);
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  for (const { timestamp, level, entry } of news.logs) {
    log.append(element("li", level, element("time", "", timestamp), ` ${entry}`));
  }
  if (isAtEnd) log.scrollTop = log.scrollHeight;
  showProgress(news);
  return news.logs.length > 0 || news.status !== status();
}

async function update() {
  const hasNews = log ? await followLog() : status() === "pending";
  if (hasNews || document.querySelector("[data-running]")) await refresh();
  // Once it serves, the page has other sections, such as the chat.
  const serves = (state) => state === "deployed" || state === "protected";
  if (serves(status()) && !serves(firstStatus) && !isLeaving) location.reload();
}

// The server says why it refuses before it says how to force it, which starts with these words.
const forcible = {
  teardown: [" To delete the files anyway", "Delete the files anyway? They may be lost for good."],
  promote: [" To promote it anyway", "Promote it anyway?"],
};

async function send(command, body) {
  try {
    await call("POST", `/models/${id}/${command}`, body);
  } catch (error) {
    const [words, question] = forcible[command] ?? [];
    const [cause, remedy] = error.message.split(words);
    if (!remedy || !confirm(`${cause}\n\n${question}`)) throw error;
    await call("POST", `/models/${id}/${command}?force=true`, body);
  }
}

document.addEventListener("click", async ({ target }) => {
  const { command, confirm: question, prompt: request } = target.dataset;
  if (!command || target.ariaBusy || (question && !confirm(question))) return;
  const note = request && prompt(request);
  if (note === null) return;
  target.ariaBusy = "true";
  byId("problem").textContent = "";
  try {
    await send(command, { note });
    await refresh();
  } catch (error) {
    byId("problem").textContent = error.message;
  }
  target.ariaBusy = null;
});

if (log) log.scrollTop = log.scrollHeight;
for (;;) {
  if (!document.hidden) await update().catch(() => {}); // the server may be restarting
  await pause(log && status() === "pending" ? 500 : 3000);
}
