// The controls of a replay.

import { byId } from "../widgets/dom.js";

const PACE_MS = 1400;
const READING_PACE_MS = 4500;

export class Player {
  #wanted = 0;
  #reached = 0;
  #timer = null;
  #isClosed = false;
  #length;
  #seek;
  #reasons;

  /**
   * `reasons` says why each action is taken, where the agent is a guide.
   * `seek(count)` shows the episode after that many actions, and resolves to how many it got to.
   * `takeOver(count)` hands the episode to the visitor, and is null where that cannot be done.
   */
  constructor({ agent, actions: { length }, reasons = [] }, seek, takeOver) {
    this.#reasons = reasons;
    this.#length = length;
    this.#seek = seek;
    const goTo = (count) => {
      this.pause();
      this.#goTo(count);
    };
    byId("player-name").textContent = agent;
    byId("back").onclick = () => goTo(this.#wanted - 1);
    byId("forward").onclick = () => goTo(this.#wanted + 1);
    byId("play").onclick = () => (this.#timer ? this.pause() : this.play());
    byId("position").max = length;
    byId("position").onchange = ({ target }) => goTo(target.valueAsNumber);
    byId("take-over").hidden = !takeOver;
    byId("take-over").onclick = () => {
      this.pause();
      takeOver(this.#wanted);
    };
    byId("player").hidden = false;
    this.#draw();
  }

  play() {
    if (this.#wanted === this.#length) this.#goTo(0);
    this.#timer = setInterval(() => this.#goTo(this.#wanted + 1), this.#reasons.length ? READING_PACE_MS : PACE_MS);
    this.#draw();
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    this.#draw();
  }

  close() {
    this.pause();
    this.#isClosed = true;
    byId("player").hidden = true;
  }

  async #goTo(count) {
    const wanted = Math.max(0, Math.min(count, this.#length));
    this.#wanted = wanted;
    if (wanted === this.#length) this.pause();
    const reached = await this.#seek(wanted);
    if (this.#isClosed || wanted !== this.#wanted) return;
    this.#wanted = this.#reached = reached ?? this.#reached; // a seek that failed reached nothing
    if (this.#reached < wanted) this.pause();
    this.#draw();
  }

  #draw() {
    byId("play").textContent = this.#timer ? "Pause" : "Play";
    byId("position").value = this.#wanted;
    byId("position-text").textContent = `Step ${this.#reached} of ${this.#length}`;
    byId("reason").hidden = !this.#reasons.length;
    byId("reason").textContent = this.#reached ? this.#reasons[this.#reached - 1] : "The guide has read the answer key. It shows how the evidence leads there.";
    // Not `disabled`, which would drop the keyboard's focus at either end.
    byId("back").ariaDisabled = this.#wanted === 0;
    byId("forward").ariaDisabled = this.#wanted === this.#length;
    byId("take-over").disabled = this.#wanted === this.#length;
  }
}
