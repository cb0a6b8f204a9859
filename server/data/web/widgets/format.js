// Values as short text.

export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** The time of day in UTC, from seconds since the epoch. */
export const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19);

/** `first_attacker_ip` becomes "First attacker IP". */
export function label(name) {
  const words = name.replaceAll("_", " ").replace(/\b(ip|id)\b/g, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Evidence may hold characters that hide or reorder the text around them. These become escapes. */
export function visible(text) {
  return String(text).replace(/(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);
}

export function callText(action) {
  if (action === null) return "gave up";
  const { action_type, ...rest } = action;
  const given = Object.entries(rest).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return `${action_type ?? ""}(${given.join(", ")})`;
}
