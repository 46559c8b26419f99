// One conversation. Each message opens a battle, and the reply that wins is the one kept.
import { byId, element, post } from "./common.js";

const USER = "User";
let history = [];
let battle = null; // the one that awaits a vote

const character = () => byId("character").selectedOptions[0];
const orBlank = (reply) => reply || "(no reply)";

function show(state) {
  byId("composer").hidden = state !== "writing";
  byId("waiting").hidden = state !== "waiting";
  byId("ballot").hidden = state !== "voting";
  byId("character").disabled = state === "waiting";
  if (state === "writing") byId("message").focus();
  if (state === "voting") byId("ballot").focus();
  window.scrollTo(0, document.body.scrollHeight);
}

function say(sender, message, ...notes) {
  history.push({ sender, message });
  const bubble = element("p", "", orBlank(message));
  const name = element("b", "", sender === USER ? "You" : sender);
  byId("chat").append(element("li", sender === USER ? "user" : "bot", name, bubble, ...notes));
}

function start() {
  history = [];
  battle = null;
  byId("chat").replaceChildren();
  byId("problem").textContent = "";
  say(character().value, character().dataset.greeting);
  show("writing");
}

async function send(event) {
  event.preventDefault();
  const message = byId("message").value.trim();
  if (!message) return;
  byId("problem").textContent = "";
  say(USER, message);
  show("waiting");
  try {
    battle = await post("/battles", {
      memory: character().dataset.memory,
      bot_name: character().value,
      user_name: USER,
      chat_history: history,
    });
  } catch (error) {
    history.pop();
    byId("chat").lastChild.remove();
    byId("problem").textContent = error.message;
    return show("writing");
  }
  byId("message").value = "";
  for (const side of ["a", "b"]) byId(`reply-${side}`).textContent = orBlank(battle.replies[side]);
  show("voting");
}

function reveal(winner, { models, names }) {
  const link = (side) => {
    const anchor = element("a", "", names[side]);
    anchor.href = `/ui/submissions/${models[side]}`;
    return anchor;
  };
  const verdict = { a: "You chose A.", b: "You chose B.", tie: "A tie.", both_bad: "Both bad." };
  return element("small", "reveal", `${verdict[winner]} A was `, link("a"), "; B was ", link("b"), ".");
}

async function vote(winner) {
  const voted = battle;
  const chat = history;
  if (!voted) return;
  battle = null;
  byId("problem").textContent = "";
  try {
    const result = await post(`/battles/${voted.battle_id}/vote`, { winner });
    if (chat !== history) return; // another character was picked meanwhile
    say(character().value, voted.replies[winner === "b" ? "b" : "a"], reveal(winner, result));
    show("writing");
  } catch (error) {
    if (chat === history) battle = voted;
    byId("problem").textContent = error.message;
  }
}

byId("composer").addEventListener("submit", send);
byId("character").addEventListener("change", start);
for (const button of document.querySelectorAll("[data-winner]")) {
  button.addEventListener("click", () => vote(button.dataset.winner));
  document.addEventListener("keydown", (event) => {
    if (!battle || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key !== button.getAttribute("aria-keyshortcuts")) return;
    event.preventDefault();
    vote(button.dataset.winner);
  });
}
start();
