// One request: its text, and the rules that would match it.

import { button, h } from "../../widgets/dom.js";
import { clock, visible } from "../../widgets/format.js";

export const targetOf = ({ path, query_string }) => (query_string ? `${path}?${query_string}` : path);

export const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** By the request's field, the argument of a rule that matches it. */
export function draftsFor({ ip, user_agent, path }) {
  return {
    ip: { target_ip: ip },
    user_agent: { target_user_agent: user_agent },
    path: { regex_pattern: `^${literal(path)}(\\?|$)` },
  };
}

export function statusBadge({ status_code, blocked_by }) {
  const tone = blocked_by ? "bad" : status_code >= 400 ? "warn" : "plain";
  return h("span", { class: `chip ${tone}` }, blocked_by ? `${status_code} blocked by ${blocked_by}` : status_code);
}

export function requestDetail(request, draft) {
  const drafts = draftsFor(request);
  const target = targetOf(request);
  const decoded = decode(target);
  const line = (term, text, rule) => [
    h("dt", {}, term),
    h("dd", {}, visible(text)),
    h("dd", {}, rule && button("Draft rule", () => draft(rule), { class: "quiet", "aria-label": `Draft a rule for this ${term.toLowerCase()}` })),
  ];
  return h(
    "dl",
    { class: "request", "aria-label": "Request" },
    line("Request", `${request.request_id} at ${clock(request.timestamp)} UTC`),
    line("Address", request.ip, drafts.ip),
    line("Path", `${request.method} ${target}`, drafts.path),
    decoded !== target && line("Decoded", `${request.method} ${decoded}`),
    line("User agent", request.user_agent, drafts.user_agent),
  );
}

/** Unlike decodeURIComponent, this takes broken escapes in its stride. */
function decode(target) {
  return new URLSearchParams(`_=${target.replaceAll("&", "%26")}`).get("_");
}
