// What the pages' scripts share. Text is only ever set as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Resolves to the reply's JSON, or rejects with the server's own sentence.
export async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.detail ?? `The server answered ${response.status}.`);
  return body;
}

export function post(url, body, headers = {}) {
  return call(url, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
}
