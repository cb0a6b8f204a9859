// An episode is its `steps`: each an action with its observation, the first with no action.

import { Refusal } from "./server.js";

/** The server no longer has an episode's scenario, as after a restart with another salt. */
export class Superseded extends Refusal {
  constructor() {
    super("The server now has another scenario at this address, so this episode cannot go on.");
  }
}

export class Episode {
  #session;
  #turn;

  static async start(session, scenario) {
    return new Episode(session, scenario, await session.reset(scenario));
  }

  constructor(session, scenario, first) {
    this.#session = session;
    this.#turn = session.turn;
    this.scenario = { ...scenario, task: first.task_id };
    this.steps = [{ observation: first }];
  }

  get done() {
    return this.steps.at(-1).observation.done;
  }

  get actions() {
    return this.steps.slice(1).map(({ action }) => action);
  }

  /** What tells this scenario from another at the same address. */
  get opening() {
    const { task_description, output } = this.steps[0].observation;
    return { task_description, output };
  }

  /** If the session has been lost or has played something else since, it catches up first. */
  async take(action) {
    if (this.#turn !== this.#session.turn) await this.restore();
    this.steps.push({ action, observation: await this.#session.step(action) });
  }

  /** Bring the server back to where this episode stood after `count` actions. */
  async restore(count = this.steps.length - 1) {
    const [first, ...taken] = this.steps.slice(0, count + 1);
    if (!opensAlike(await this.#session.reset(this.scenario), first.observation)) throw new Superseded();
    for (const { action, observation } of taken) {
      if ((await this.#session.step(action)).output !== observation.output) throw new Superseded();
    }
    this.#turn = this.#session.turn;
    this.steps = [first, ...taken];
  }
}

export function opensAlike(one, other) {
  return one.task_description === other.task_description && one.output === other.output;
}
