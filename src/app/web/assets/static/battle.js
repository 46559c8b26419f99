// One conversation. Each message opens a battle, and the reply that wins is the one kept.
import { readCard } from "./character-card.js";
import { bubble, byId, call, element, orBlank } from "./common.js";
import { formatted } from "./formatting.js";

const characters = JSON.parse(byId("characters").dataset.characters);
const pickers = [...document.querySelectorAll("#characters [data-name]")];

// A browser may refuse storage; the page then only forgets.
function stored(place, name, value) {
  try {
    if (value === undefined) return JSON.parse(window[place].getItem(name));
    window[place].setItem(name, JSON.stringify(value));
  } catch {}
  return null;
}

// {character, turns: [{isUser, message, vote}], battle}. It outlives a reload, or a look at a model's
// page. `battle` is the one that awaits a vote.
let chat;
let votes = stored("sessionStorage", "votes") ?? 0;

function reveal({ winner, models, names, other }) {
  const side = (name) => {
    const link = element("a", "", names[name]);
    link.href = `/ui/submissions/${models[name]}`;
    return element("span", winner === name ? "won" : "", `${name.toUpperCase()} was `, link);
  };
  const verdict = { a: "You chose A.", b: "You chose B.", tie: "A tie; going on from A.", both_bad: "Both bad; going on from A." };
  const passedOver = element("details", "", element("summary", "", "The other reply"), element("q", "", ...formatted(orBlank(other))));
  return element("div", "reveal", element("span", "", verdict[winner]), side("a"), side("b"), passedOver);
}

function addBubble({ isUser, message, vote }) {
  const notes = vote ? [reveal(vote)] : [];
  byId("chat").append(bubble(isUser, isUser ? "You" : chat.character.name, message, ...notes));
}

function say(turn) {
  chat.turns.push(turn);
  addBubble(turn);
}

function show(state) {
  const hasBegun = chat.turns.some((turn) => turn.isUser);
  byId("writing").hidden = state !== "writing";
  byId("waiting").hidden = state !== "waiting";
  byId("ballot").hidden = state !== "voting";
  byId("openers").hidden = hasBegun;
  byId("session").hidden = !hasBegun;
  byId("tally").textContent = votes ? `${votes} vote${votes > 1 ? "s" : ""}` : "";
  if (state === "voting") {
    for (const side of ["a", "b"]) byId(`reply-${side}`).replaceChildren(...formatted(orBlank(chat.battle.replies[side])));
  }
  if (state !== "waiting") {
    stored("sessionStorage", "chat", chat);
    byId(state === "voting" ? "ballot" : "message").focus({ preventScroll: true });
  }
  if (hasBegun) byId(state === "voting" ? "ballot" : state).scrollIntoView({ block: "nearest" });
}

function resume(saved) {
  chat = saved;
  const { name, openers } = chat.character;
  for (const picker of pickers) picker.ariaPressed = Boolean(openers) && picker.dataset.name === name;
  byId("write").classList.toggle("chosen", !openers);
  byId("openers").replaceChildren(...(openers ?? []).map((text) => element("button", "", text)));
  byId("problem").textContent = "";
  byId("chat").replaceChildren();
  chat.turns.forEach(addBubble);
  show(chat.battle ? "voting" : "writing");
}

function start(character) {
  resume({ character, turns: character.greeting ? [{ message: character.greeting }] : [], battle: null });
}

// The server takes a limited history from this page, and a model reads less still.
function newest(history) {
  while (history.length > 1 && JSON.stringify(history).length > 25000) history.shift();
  return history;
}

async function send(message) {
  const current = chat;
  const { name, memory } = chat.character;
  const user = name === "User" ? "You" : "User";
  byId("problem").textContent = "";
  byId("message").value = "";
  say({ isUser: true, message });
  show("waiting");
  const chat_history = newest(chat.turns.map((turn) => ({ sender: turn.isUser ? user : name, message: turn.message })));
  const battle = await call("POST", "/battles", { memory, bot_name: name, user_name: user, chat_history }).catch((error) => error);
  if (chat !== current) return; // another chat was started meanwhile
  if (battle instanceof Error) return takeBack(battle);
  if (battle.replies.a.trim() === battle.replies.b.trim()) {
    say({ message: battle.replies.a }); // there is nothing to choose between
    return show("writing");
  }
  chat.battle = battle;
  show("voting");
}

// Returns the last message to the box, to be sent again.
function takeBack(error) {
  byId("message").value = chat.turns.pop().message;
  byId("chat").lastChild.remove();
  byId("problem").textContent = error.message;
  show("writing");
}

async function vote(winner) {
  const current = chat;
  const { battle } = chat;
  if (!battle) return;
  chat.battle = null;
  byId("problem").textContent = "";
  const result = await call("POST", `/battles/${battle.battle_id}/vote`, { winner }).catch((error) => error);
  if (!(result instanceof Error)) stored("sessionStorage", "votes", ++votes);
  if (chat !== current) return;
  if ([403, 404, 409].includes(result.status)) return takeBack(result); // it can never take this vote
  if (result instanceof Error) {
    chat.battle = battle;
    byId("problem").textContent = result.message;
    return;
  }
  const [kept, other] = winner === "b" ? ["b", "a"] : ["a", "b"];
  say({ message: battle.replies[kept], vote: { winner, ...result, other: battle.replies[other] } });
  show("writing");
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const message = byId("message").value.trim();
  if (message) send(message);
});
byId("message").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
});
byId("openers").addEventListener("click", ({ target }) => target.matches("button") && send(target.textContent));
byId("restart").addEventListener("click", () => start(chat.character));

for (const button of document.querySelectorAll("[data-winner]")) {
  button.addEventListener("click", () => vote(button.dataset.winner));
  document.addEventListener("keydown", (event) => {
    if (!chat.battle || byId("author").open || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!button.getAttribute("aria-keyshortcuts").split(" ").includes(event.key)) return;
    event.preventDefault();
    vote(button.dataset.winner);
  });
}

pickers.forEach((picker, i) => {
  picker.firstChild.textContent = characters[i].name.split(" ").at(-1)[0];
  picker.addEventListener("click", () => start(characters[i]));
});

const author = byId("author").firstElementChild;
byId("write").addEventListener("click", () => {
  for (const [name, value] of Object.entries(stored("localStorage", "character") ?? {})) author.elements[name].value = value;
  byId("author").showModal();
});
byId("card").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  byId("card-problem").textContent = "";
  try {
    const character = Object.entries(await readCard(file));
    for (const [name, value] of character) {
      const { maxLength, labels } = author.elements[name];
      if (value.length <= maxLength) continue;
      throw new Error(`The card has ${value.length} characters for "${labels[0].textContent}", and the limit is ${maxLength}.`);
    }
    for (const [name, value] of character) author.elements[name].value = value;
  } catch (error) {
    byId("card-problem").textContent = error.message;
  }
  target.value = "";
});
byId("cancel").addEventListener("click", () => byId("author").close());
author.addEventListener("submit", (event) => {
  event.preventDefault();
  byId("author").close();
  const written = Object.fromEntries([...new FormData(author)].map(([name, value]) => [name, value.trim()]));
  stored("localStorage", "character", written);
  start(written);
});

document.addEventListener("erased", () => {
  author.reset();
  start(characters[0]);
});

const saved = stored("sessionStorage", "chat");
if (saved) resume(saved);
else start(characters[0]);
