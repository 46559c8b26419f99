// Shows a message as people read it: emphasis, *actions*, headings, lists and code. It makes only
// text and bare elements, so HTML stays text, and a link or an image loads nothing.

const WORD = String.raw`[\p{L}\p{N}_]`;
const INLINE = new RegExp(
  [
    "`(?<code>[^`]+)`",
    String.raw`\*\*(?=\S)(?<strong>.{1,2000}?\*?)(?<=\S)\*\*`,
    String.raw`(?<!${WORD}|\*)\*(?=[^\s*])(?<em>(?:\*\*[^*]+\*\*|[^*])+?)(?<=\S)\*(?!\*)`,
    String.raw`(?<!${WORD})_(?=\S)(?<i>[^_]+)(?<=\S)_(?!${WORD})`,
  ].join("|"),
  "gu",
);

function made(tag, className, children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function inline(line) {
  const nodes = [];
  let end = 0;
  for (const match of line.matchAll(INLINE)) {
    const [tag, inner] = Object.entries(match.groups).find(([, text]) => text !== undefined);
    nodes.push(line.slice(end, match.index), made(tag, "", tag === "code" ? [inner] : inline(inner)));
    end = match.index + match[0].length;
  }
  return [...nodes, line.slice(end)];
}

// A block ends its own line, so it takes no line break.
function formatLine(line, isLast) {
  const heading = line.match(/^#{1,6} +(\S.*)/);
  if (heading) return [made("strong", "block", inline(heading[1]))];
  const [, indent, marker, rest] = line.match(/^( *)([-*+]|\d{1,4}[.)]) +(\S.*)/) ?? [];
  if (!marker) return [...inline(line), isLast ? "" : "\n"];
  const label = made("span", "marker", [marker.length > 1 ? marker : "•", " "]);
  return [made("span", indent.length > 1 ? "item inner" : "item", [label, made("span", "", inline(rest))])];
}

export function formatted(text) {
  const nodes = [];
  const lines = text.split(/\r?\n/);
  const isFence = (line) => /^ *```[^`]*$/.test(line);
  for (let i = 0; i < lines.length; i++) {
    if (!isFence(lines[i])) {
      nodes.push(...formatLine(lines[i], i === lines.length - 1));
      continue;
    }
    const first = ++i;
    while (i < lines.length && !isFence(lines[i])) i++; // a reply may be cut off inside its code
    nodes.push(made("code", "block", [lines.slice(first, i).join("\n")]));
  }
  return nodes;
}

// The server renders messages as plain text, and marks them.
export function formatMessages(root) {
  for (const message of root.querySelectorAll("[data-message]")) {
    message.removeAttribute("data-message");
    message.replaceChildren(...formatted(message.textContent));
  }
}
