import { byId, post } from "./common.js";

byId("sign-out")?.addEventListener("click", async () => {
  await post("/ui/session", {});
  location.reload();
});

byId("sign-in")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await post("/ui/session", {}, { Authorization: `Bearer ${byId("key").value.trim()}` });
  } catch (error) {
    byId("problem").textContent = error.message;
    return;
  }
  // A closed page shows this form in its own place.
  if (location.pathname !== "/ui/sign-in") return location.reload();
  const from = document.referrer;
  const goBack = from.startsWith(`${location.origin}/`) && from !== location.href;
  location.assign(goBack ? from : "/ui/leaderboard");
});
