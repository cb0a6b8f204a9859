// Tries a rate limit on past requests, as the gateway would have enforced it.

import { count, plural } from "../../widgets/format.js";

const WINDOW_SECONDS = 60;
const NAMED_CLIENTS = 3;

/** `arrivals` has each client's times, in order. */
export function limitVerdict(arrivals, limit) {
  const clients = Object.entries(arrivals).map(([client, times]) => ({ client, requests: times.length, refused: refusals(times, limit) }));
  const limited = clients.filter(({ refused }) => refused).sort((one, other) => other.refused - one.refused);
  const total = (name) => clients.reduce((sum, each) => sum + each[name], 0);
  const named = limited.slice(0, NAMED_CLIENTS).map(({ client, refused }) => `${client} (${count(refused)})`);
  if (limited.length > NAMED_CLIENTS) named.push(`${count(limited.length - NAMED_CLIENTS)} more`);
  const whose = clients.length > 1 && named.length ? `, from ${named.join(", ")}` : "";
  return `This limit would have refused ${count(total("refused"))} of ${plural(total("requests"), "request")}${whose}.`;
}

/** A refused request does not count towards the limit. */
function refusals(times, limit) {
  const admitted = [];
  for (const now of times) {
    if (limit > 0 && (admitted.at(-limit) ?? -Infinity) <= now - WINDOW_SECONDS) admitted.push(now);
  }
  return times.length - admitted.length;
}
