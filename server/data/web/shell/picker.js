// The form in which a task and a seed are chosen.

import { byId, h } from "../widgets/dom.js";

export class Picker {
  #controls = byId("picker").elements;
  #tasks;
  #starting = 0;

  constructor({ environments }, onStart) {
    const form = byId("picker");
    this.#tasks = new Map(environments.flatMap(({ tasks }) => tasks.map((task) => [task.task_id, task])));
    for (const { name, tasks } of environments) {
      const options = tasks.map(({ task_id, description }) => h("option", { title: description }, task_id));
      this.#controls.task.append(h("optgroup", { label: name }, options));
    }
    form.oninput = () => this.#offerWhatFits();
    form.onsubmit = (event) => {
      event.preventDefault();
      onStart(this.scenario);
    };
  }

  /** Nothing is chosen while an episode starts: the form names the last one, and is about to change. */
  async lockDuring(start) {
    const focused = document.activeElement;
    this.#starting += 1;
    this.#offerWhatFits();
    await start;
    this.#starting -= 1;
    this.#offerWhatFits();
    if (document.activeElement === document.body) focused.focus();
  }

  get scenario() {
    const { task, split, seed } = this.#controls;
    if (seed.disabled) return { task: task.value, split: "train", index: null };
    const index = seed.value.trim() || (split.value === "train" ? null : "0");
    return { task: task.value, split: split.value, index };
  }

  set scenario({ task, split, index }) {
    this.#controls.task.value = task;
    this.#controls.split.value = index === null ? "train" : split;
    this.#controls.seed.value = index ?? "";
    this.#offerWhatFits();
  }

  #offerWhatFits() {
    const { task, split, seed } = this.#controls;
    const { has_file, has_generator, has_analyst } = this.#tasks.get(task.value);
    split.disabled = seed.disabled = !has_generator;
    seed.placeholder = !has_generator ? "none" : has_file && split.value === "train" ? "bundled" : "0";
    const isLocked = this.#starting > 0;
    const mayWatch = has_analyst && this.scenario.split === "train";
    byId("picker").querySelector("fieldset").disabled = isLocked;
    byId("watch").disabled = isLocked || !mayWatch;
    byId("watch").title = mayWatch ? "" : "Only where there is an analyst, on bundled and train scenarios";
  }
}
