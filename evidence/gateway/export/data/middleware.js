// Gateway rules, written by `blueteam rules`. It needs no packages. Mount it before your routes:
//
//   app.use(require("./rules.cjs"));
//
// Behind a proxy, set Express's "trust proxy" to the number of proxies or to their subnet, so that
// req.ip is the client's address. With `true`, a client can name any address as its own.
"use strict";

const net = require("node:net");
const { normalize } = require("node:path/posix");

const RULES = [
  /* rules */
];

const WINDOW_MS = 60_000;
const isWord = (character) => character !== undefined && /\w/.test(character);
const ANCHORS = {
  start: (before) => before === undefined,
  end: (_, after) => after === undefined,
  startOfLine: (before) => before === undefined || before === "\n",
  endOfLine: (_, after) => after === undefined || after === "\n",
  edge: (before, after) => isWord(before) !== isWord(after),
  inside: (before, after) => isWord(before) === isWord(after),
};

// A regex comes as an automaton, whose time is linear in the URL. A RegExp's can be exponential.
function search({ start, states }, text) {
  const characters = [...text];
  const visited = new Int32Array(states.length).fill(-1);
  let pending = [];
  for (let at = 0; at <= characters.length; at++) {
    const code = characters[at]?.codePointAt(0);
    const advanced = [];
    pending.push(start);
    while (pending.length) {
      const state = pending.pop();
      if (state === 0) return true;
      if (visited[state] === at) continue;
      visited[state] = at;
      const [test, ...next] = states[state];
      if (Array.isArray(test)) {
        if (test.some(([low, high]) => low <= code && code <= high)) advanced.push(...next);
      } else if (test === null || ANCHORS[test](characters[at - 1], characters[at])) {
        pending.push(...next);
      }
    }
    pending = advanced;
  }
  return false;
}

// Node gives each byte of a header or URL as one character.
const utf8 = (bytes) => Buffer.from(bytes, "latin1").toString();
const unescaped = (bytes) =>
  bytes.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

// path?query as sent, and URL-decoded once. A plus is a space only in the query.
function spellings(url) {
  const [, path, query] = /^([^?]*)\??(.*)$/s.exec(url);
  const join = (text) => (text ? `${path}?${text}` : path);
  return [utf8(join(query)), utf8(unescaped(join(query.replaceAll("+", " "))))];
}

// The target as sent, and as Express routes it: with no scheme, host, fragment or final slash.
// Mounted routers and express.static also read through doubled slashes and dot segments.
function urls(req) {
  const routed = req.baseUrl + (req.path ?? "");
  const tidied = normalize(routed.replace(/%2[ef]/gi, unescaped));
  const query = /^[^?#]*([^#]*)/.exec(req.originalUrl)[1];
  const paths = [routed, tidied].map((path) => path.replace(/(?<=.)\/$/, ""));
  return [req.originalUrl, ...paths.map((path) => path + query)];
}

function inSubnet([address, prefix, family]) {
  const list = new net.BlockList();
  list.addSubnet(address, prefix, family);
  return ({ client }) => `ipv${net.isIP(client)}` === family && list.check(client, family);
}

// Counts only the requests that it lets through, and forgets clients that have gone quiet.
function overLimit(maxRequests) {
  const admitted = new Map(); // the client that was admitted longest ago comes first
  return ({ client }) => {
    const now = Date.now();
    for (const [other, times] of admitted) {
      if (times.at(-1) > now - WINDOW_MS) break;
      admitted.delete(other);
    }
    const times = admitted.get(client) ?? [];
    while (times[0] <= now - WINDOW_MS) times.shift();
    if (times.length >= maxRequests) return true;
    times.push(now);
    admitted.delete(client);
    admitted.set(client, times);
    return false;
  };
}

function compile({ automaton, userAgent, subnet, maxRequests }) {
  if (automaton) return ({ targets }) => targets.some((text) => search(automaton, text));
  if (!subnet) return ({ agent }) => agent === userAgent;
  const applies = inSubnet(subnet);
  if (maxRequests === undefined) return applies;
  const refuses = overLimit(maxRequests);
  return (request) => applies(request) && refuses(request);
}

const screens = RULES.map(compile);
let mayWarn = RULES.some((rule) => rule.subnet);

module.exports = function gatewayRules(req, res, next) {
  if (mayWarn && req.app.get("trust proxy") === true) {
    mayWarn = false;
    process.emitWarning('"trust proxy" is true, so a forged X-Forwarded-For passes address rules');
  }
  const request = {
    client: (req.ip ?? "").replace(/^::ffff:(?=\d+\.)/i, ""),
    agent: utf8(req.headers["user-agent"] ?? ""),
    targets: [...new Set(urls(req).flatMap(spellings))],
  };
  // Every rule sees every request, so that each limit keeps its own count. The first one answers.
  const refusing = RULES[screens.map((screen) => screen(request)).indexOf(true)];
  if (refusing) res.sendStatus(refusing.status);
  else next();
};
