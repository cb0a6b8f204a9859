// Finds when a line of a log or a history was written, in a form that the report takes.

const STAMP = new RegExp(
  [
    /\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?/, // ISO 8601, and nginx's error log
    /[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d/, // syslog
    /\d\d\/[A-Z][a-z]{2}\/\d{4}(:\d\d){3} [+-]\d{4}/, // an access log
    /(?<=^#|^: |audit\()\d{10}/, // bash, zsh and auditd
  ]
    .map((each) => each.source)
    .join("|"),
);
const HISTORY = /\/\.\w*_history$/;
const HISTORY_STAMP = /(?<=^#|^: )\d{10}/;

export const isInHistory = ({ path }) => HISTORY.test(path);

/**
 * `above` has the lines before it, as far back as they are known. In a history, a command's time is
 * on the nearest `#epoch` line, and any time in the command itself is only an argument.
 */
export function timeOf({ path, text }, above) {
  if (!isInHistory({ path })) return text.match(STAMP)?.[0];
  return [...above, text].findLast((line) => HISTORY_STAMP.test(line))?.match(HISTORY_STAMP)[0];
}
