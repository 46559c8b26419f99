// Follows a submission's log, and shows the page afresh when its status changes.
import { byId, call, element } from "./common.js";

const log = byId("log");

function showProgress({ stage, progress }) {
  const line = byId("progress");
  line.hidden = !progress;
  if (!progress) return;
  const [bar, label] = line.children;
  if (progress.share === null) bar.removeAttribute("value");
  else bar.value = progress.share;
  label.textContent = [stage?.replace("_", " "), progress.detail].filter(Boolean).join(": ");
}

async function poll() {
  const news = await call(`${log.dataset.url}?logs_after=${log.children.length}`);
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  for (const { timestamp, level, entry } of news.logs) {
    log.append(element("li", level, element("time", "", timestamp), ` ${entry}`));
  }
  if (following) log.scrollTop = log.scrollHeight;
  showProgress(news);
  if (news.status !== byId("status").textContent) location.reload();
}

log.scrollTop = log.scrollHeight;
for (;;) {
  await poll().catch(() => {}); // the server may be restarting
  const pause = byId("status").textContent === "pending" ? 500 : 2000;
  await new Promise((resolve) => setTimeout(resolve, pause));
}
