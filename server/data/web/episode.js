// An episode is its `steps`: each an action with its observation, the first with no action.

import { Refusal } from "./server.js";

export class Episode {
  #session;

  static async start(session, scenario) {
    return new Episode(session, scenario, await session.reset(scenario));
  }

  constructor(session, scenario, first) {
    this.#session = session;
    this.scenario = { ...scenario, task: first.task_id };
    this.steps = [{ observation: first }];
  }

  get done() {
    return this.steps.at(-1).observation.done;
  }

  async take(action) {
    this.steps.push({ action, observation: await this.#session.step(action) });
  }

  /** Bring the server back to where this episode stood after `count` actions. */
  async restore(count = this.steps.length - 1) {
    const [first, ...taken] = this.steps.slice(0, count + 1);
    if (!opensAlike(await this.#session.reset(this.scenario), first.observation)) {
      throw new Refusal("The server now has another scenario here, so start a new episode.");
    }
    for (const { action } of taken) await this.#session.step(action);
    this.steps = [first, ...taken];
  }
}

export function opensAlike(one, other) {
  return one.task_description === other.task_description && one.output === other.output;
}
