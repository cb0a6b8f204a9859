// The form in which a task, its level and a seed are chosen.

import { byId, fill, h } from "../widgets/dom.js";

export class Picker {
  #controls = byId("picker").elements;
  #tasks;
  #starting = 0;

  constructor({ environments }, onStart) {
    const form = byId("picker");
    this.#tasks = new Map(environments.flatMap(({ tasks }) => tasks.map((task) => [task.task_id, task])));
    for (const { name, tasks } of environments) {
      const options = [...Map.groupBy(tasks, ({ family }) => family)].map(([family, [{ description }]]) => h("option", { title: description }, family));
      this.#controls.task.append(h("optgroup", { label: name }, options));
    }
    form.oninput = ({ target }) => {
      if (target === this.#controls.task) this.#offerLevels();
      this.#offerWhatFits();
    };
    this.#offerLevels();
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
    const { split, seed } = this.#controls;
    const task = this.#task.task_id;
    if (seed.disabled) return { task, split: "train", index: null };
    const index = seed.value.trim() || (split.value === "train" ? null : "0");
    return { task, split: split.value, index };
  }

  set scenario({ task, split, index }) {
    this.#controls.task.value = this.#tasks.get(task).family;
    this.#offerLevels();
    this.#controls.level.value = task;
    this.#controls.split.value = index === null ? "train" : split;
    this.#controls.seed.value = index ?? "";
    this.#offerWhatFits();
  }

  get hasGuide() {
    return this.#task.has_guide;
  }

  get #task() {
    return this.#tasks.get(this.#controls.level.value);
  }

  /** A task without levels has one choice, which is not shown. The level outlasts a change of task. */
  #offerLevels() {
    const { task, level } = this.#controls;
    const before = this.#task?.level;
    const levels = [...this.#tasks.values()].filter(({ family }) => family === task.value);
    fill(level, levels.map((each) => h("option", { value: each.task_id, selected: each.level === before }, each.level)));
    level.parentNode.hidden = !levels[0].level;
  }

  #offerWhatFits() {
    const { split, seed } = this.#controls;
    const { has_file, has_generator, has_analyst, has_guide } = this.#task;
    split.disabled = seed.disabled = !has_generator;
    seed.placeholder = !has_generator ? "none" : has_file && split.value === "train" ? "bundled" : "0";
    const isLocked = this.#starting > 0;
    const mayWatch = (has_analyst || has_guide) && this.scenario.split === "train";
    byId("picker").querySelector("fieldset").disabled = isLocked;
    byId("watch").disabled = isLocked || !mayWatch;
    byId("watch").textContent = has_guide ? "Watch the guide" : "Watch the reference analyst";
    byId("watch").title = mayWatch ? "" : "Only where there is a guide or an analyst, on bundled and train scenarios";
  }
}
