// Reads a SillyTavern character card, of version 1, 2 or 3, from JSON or a PNG.

const PNG_SIGNATURE = "\x89PNG\r\n\x1a\n";
const asCharacters = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

// The card is in a text chunk, in base64. That of version 3 comes before the older one.
function cardInImage(bytes) {
  const texts = new Map();
  const view = new DataView(bytes.buffer);
  for (let at = PNG_SIGNATURE.length; at + 8 <= bytes.length; at += view.getUint32(at) + 12) {
    if (asCharacters(bytes.subarray(at + 4, at + 8)) !== "tEXt") continue;
    const [keyword, text] = asCharacters(bytes.subarray(at + 8, at + 8 + view.getUint32(at))).split("\0");
    texts.set(keyword.toLowerCase(), text);
  }
  const encoded = texts.get("ccv3") ?? texts.get("chara");
  if (!encoded) throw new Error("This image holds no character card. An editor or a chat app may have stripped it.");
  return encoded;
}

async function parsed(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const isImage = asCharacters(bytes.subarray(0, PNG_SIGNATURE.length)) === PNG_SIGNATURE;
  const encoded = isImage && cardInImage(bytes);
  try {
    const json = isImage ? Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0)) : bytes;
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(json));
  } catch {
    throw new Error(isImage ? "The card in this image is damaged." : "A card must be a PNG, or JSON in UTF-8.");
  }
}

// Resolves to {name, memory, greeting}, or rejects with a sentence.
export async function readCard(file) {
  const whole = await parsed(file);
  const card = whole?.data ?? whole;
  const field = (key) => (typeof card?.[key] === "string" ? card[key].trim() : "");
  const name = field("name");
  if (!name) throw new Error("This file is not a character card: it names no character.");
  const filled = (key) =>
    field(key).replace(/\{\{(char|user)\}\}|<(bot|user)>/gi, (tag) => (/user/i.test(tag) ? "User" : field("nickname") || name));
  const labelled = (label, key) => filled(key) && `${label}: ${filled(key)}`;
  const memory = [filled("description"), labelled("Personality", "personality"), labelled("Scenario", "scenario")];
  return { name, memory: memory.filter(Boolean).join("\n\n"), greeting: filled("first_mes") };
}
