// What the pages' scripts share. Text is only ever set as text, never as HTML.
import { formatMessages, formatted } from "./formatting.js";

export const byId = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export const orBlank = (reply) => reply || "(no reply)";

export function bubble(isUser, name, text, ...notes) {
  const parts = [element("b", "", name), element("p", "", ...formatted(orBlank(text))), ...notes];
  return element("li", isUser ? "user" : "bot", ...parts);
}

// Shows each line break, which a prompt's reader needs to see.
export function showPrompt(box, text) {
  const lines = text.split("\n").flatMap((line) => [line, element("span", "break"), "\n"]);
  box.replaceChildren(...lines.slice(0, -2));
}

// Resolves to the reply's JSON, or rejects with the server's own sentence and its `status`.
export async function call(method, url, body, headers = {}) {
  const token = document.querySelector("meta[name=csrf-token]").content;
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json", ...(token && { "X-CSRF-Token": token }), ...headers },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  const message = reply.detail ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));
formatMessages(document);

// Replaces the parts marked `data-live` that the server now renders differently. The rest of the
// page, and any part in which something has been opened for reading, stays as it is.
export async function refresh() {
  const response = await fetch(location.href);
  if (response.status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const shown = byId(part.id);
    if (!shown || served.get(part.id) === part.outerHTML || shown.querySelector("details[open]")) continue;
    served.set(part.id, part.outerHTML);
    const focused = shown.contains(document.activeElement) && document.activeElement.id;
    formatMessages(part);
    shown.replaceWith(part);
    if (focused) byId(focused)?.focus();
  }
}

export function inBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The file could not be read. If it has changed, pick it again."));
    reader.readAsDataURL(blob);
  });
}
