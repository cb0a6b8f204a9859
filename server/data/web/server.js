// Where the server is, and how to show it the token.

// Found from this file's own address, so that a path prefix and https need no setting.
export const ROOT = new URL("../", import.meta.url);

let token = "";
let askForToken;

/** The server said no. The message is its own, and names the cause. */
export class Refusal extends Error {}

/** The server cannot be reached, is full, or has let go of the session. */
export class Outage extends Error {}

/** `ask(wasRefused)` resolves to a token, whenever the server turns down the one in hand. */
export function getTokensFrom(ask) {
  askForToken = ask;
}

export async function getJson(path, query = {}) {
  const url = new URL(path, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null));
  // A header's characters are bytes.
  const headers = token ? { Authorization: `Bearer ${String.fromCharCode(...tokenBytes())}` } : {};
  const response = await fetch(url, { headers }).catch(() => {
    throw new Outage("The server cannot be reached.");
  });
  if (response.status >= 500) throw new Outage(`The server answered ${response.status}.`);
  if (response.status === 401) {
    token = await askForToken(Boolean(token));
    return getJson(path, query);
  }
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.detail);
  return body;
}

export async function openSocket() {
  const url = new URL("ws", ROOT);
  // Behind some proxies, this is the server's only way to tell its own page from another site's.
  url.search = new URLSearchParams(await getJson("workbench/pass"));
  url.protocol = url.protocol.replace("http", "ws");
  const hex = tokenBytes().map((byte) => byte.toString(16).padStart(2, "0"));
  return new WebSocket(url, token ? ["blueteam", `bearer.${hex.join("")}`] : []);
}

function tokenBytes() {
  return [...new TextEncoder().encode(token)];
}
