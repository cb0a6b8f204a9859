// Where the server is, and how to show it the token.

// Found from this file's own address, so that a path prefix and https need no setting.
const ROOT = new URL("../", import.meta.url);

let token = "";

/** The server said no. The message is its own, and names the cause. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The server cannot be reached, is full, or has let go of the session. */
export class Outage extends Error {}

export function useToken(text) {
  token = text;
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
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.detail, response.status);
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
