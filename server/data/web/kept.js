// The visitor's work on each scenario, kept in the browser.
//
// Work is `{opening, actions, drafts, done}`. An episode is a pure function of its actions, so they
// are enough to bring it back. `drafts` is what is typed into the views and not yet sent.

import { addressOf } from "./address.js";
import { ROOT } from "./server.js";

const MOST_SCENARIOS = 20;
const PREFIX = `blueteam_env ${ROOT.pathname}`; // several servers may share an origin
// The tab's own copy wins, so that two tabs on one scenario do not swap their work.
const STORES = ["sessionStorage", "localStorage"];

const inMemory = new Map();
const unsafe = new Set();

const keyOf = (scenario) => PREFIX + addressOf(scenario);

export function keptWork(scenario) {
  const key = keyOf(scenario);
  return inMemory.get(key) ?? STORES.map((name) => attempt(() => JSON.parse(window[name].getItem(key)))).find(isWork) ?? null;
}

/** A finished episode outlasts a reload, but not its tab. */
export function keep(scenario, work) {
  const key = keyOf(scenario);
  const text = JSON.stringify({ ...work, at: Date.now() });
  const write = (name) =>
    attempt(() => {
      window[name].setItem(key, text);
      dropOldest(window[name]);
      return true;
    });
  forget(scenario);
  inMemory.set(key, work);
  const written = (work.done ? STORES.slice(0, 1) : STORES).map(write);
  if (!work.done && !written.includes(true)) unsafe.add(key);
}

export function forget(scenario) {
  const key = keyOf(scenario);
  inMemory.delete(key);
  unsafe.delete(key);
  for (const name of STORES) attempt(() => window[name].removeItem(key));
}

/** Whether closing the page would lose something. */
export const hasUnsafeWork = () => unsafe.size > 0;

function dropOldest(store) {
  const keys = Object.keys(store).filter((key) => key.startsWith(`${PREFIX}?`));
  if (keys.length <= MOST_SCENARIOS) return;
  const ages = new Map(keys.map((key) => [key, attempt(() => JSON.parse(store.getItem(key)).at) ?? 0]));
  store.removeItem(keys.reduce((one, other) => (ages.get(other) < ages.get(one) ? other : one)));
}

function isWork(value) {
  return Boolean(value?.opening) && Array.isArray(value.actions) && Array.isArray(value.drafts);
}

/** Storage may be full, or forbidden, as it is in some frames. */
function attempt(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
