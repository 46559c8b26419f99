// On every page: signing in and out, and the key that starts a search.
import { byId, call } from "./common.js";

byId("sign-out")?.addEventListener("click", async () => {
  await call("POST", "/ui/session", {});
  location.reload();
});

byId("sign-in")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const key = byId("key").value.trim();
  try {
    // A header cannot hold other characters, and with no key this would sign out.
    if (!/^[ -~]+$/.test(key)) throw new Error("That key is not valid.");
    await call("POST", "/ui/session", {}, { Authorization: `Bearer ${key}` });
  } catch (error) {
    byId("problem").textContent = error.message;
    return byId("key").select();
  }
  // A closed page shows this form in its own place.
  if (location.pathname !== "/ui/sign-in") return location.reload();
  const from = document.referrer;
  const goBack = from.startsWith(`${location.origin}/`) && from !== location.href;
  location.assign(goBack ? from : "/ui/leaderboard");
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
