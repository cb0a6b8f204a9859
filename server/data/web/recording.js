// Episode files, as `blueteam eval --out` writes them. They are read here and never uploaded.

import { opensAlike } from "./episode.js";
import { Refusal } from "./server.js";

const FORMAT_VERSION = 1;
const MAX_MEBIBYTES = 256;
const COLUMNS = ["actions", "outputs", "action_errors"];

export async function readRecordings(file) {
  if (file.size > MAX_MEBIBYTES * 2 ** 20) {
    throw new Refusal(`${file.name} is over ${MAX_MEBIBYTES} MiB. Each line is an episode: keep some.`);
  }
  const lines = (await file.text()).split("\n");
  const recordings = lines.flatMap((line, at) =>
    line.trim() ? [new Recording(parse(line, `${file.name}, line ${at + 1}`))] : [],
  );
  if (!recordings.length) throw new Refusal(`${file.name} holds no episodes.`);
  return recordings;
}

/** One line of a file. It can stand in for an `Episode`, though its steps have only text. */
class Recording {
  #record;

  constructor(record) {
    this.#record = record;
    this.agent = record.agent.model ?? record.agent.name;
    this.actions = record.actions;
    this.score = record.score ?? null;
    this.error = record.error ?? null;
    const index = record.index?.toString() ?? null;
    this.scenario = { task: record.task_id, split: record.split ?? "train", index };
  }

  get steps() {
    const { task_id, task_description, opening, actions, outputs, action_errors } = this.#record;
    const { score, score_breakdown } = this.#record;
    const later = actions.map((action, at) => {
      const done = at === actions.length - 1 && this.score !== null;
      const result = { output: outputs[at], action_error: action_errors[at], done };
      return { action, observation: { ...result, ...(done && { score, score_breakdown }) } };
    });
    return [{ observation: { task_id, task_description, output: opening } }, ...later];
  }

  /** Why the episode that `first` opens is not this one, or null if it is. */
  differenceFrom(first) {
    if (opensAlike(first, this.steps[0].observation)) return null;
    const [then, now] = [this.#record.generator_version, first.metadata.generator_version];
    if (then !== now) return `its generator was version ${then}, and this server’s is ${now}`;
    if (this.scenario.index === null) return "its file or the wording of its task has changed";
    return "the salt (BLUETEAM_SALT) or the release differs";
  }
}

function parse(line, where) {
  let record;
  try {
    record = JSON.parse(line);
  } catch {
    throw new Refusal(`${where} is not one JSON object: the file is cut short, or is not UTF-8 JSON Lines.`);
  }
  if (record?.format_version !== undefined && record.format_version !== FORMAT_VERSION) {
    throw new Refusal(`${where} has format_version ${record.format_version}; this release reads ${FORMAT_VERSION}.`);
  }
  if (!isEpisode(record)) throw new Refusal(`${where} is not an episode written by blueteam eval.`);
  return record;
}

function isEpisode(record) {
  if (!record?.format_version) return false;
  const { task_id, task_description, opening, agent, actions, outputs, score } = record;
  return (
    COLUMNS.every((name) => Array.isArray(record[name]) && record[name].length === actions.length) &&
    [task_id, task_description, opening, agent?.name, ...outputs].every((text) => typeof text === "string") &&
    actions.every((action) => typeof action === "object") &&
    typeof (score ?? 0) === "number"
  );
}
