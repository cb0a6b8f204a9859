// The visitor's own /ws session. It takes one request at a time.

import { openSocket, Outage, Refusal } from "./server.js";

const IDLE_CLOSE_CODE = 4408;

export class Session {
  /** It changes whenever the server drops the episode that it had. */
  turn = 0;
  #socket = null;
  #waiting = null;
  #outage = null;
  #onOutage;

  /** `onOutage` hears of a connection that was lost while nothing waited for an answer. */
  constructor(onOutage) {
    this.#onOutage = onOutage;
  }

  /** Start an episode, on a new connection if the last one is gone. */
  async reset({ task, split, index }) {
    if (!this.#socket) await this.#connect();
    const data = { task_id: task, view: "workbench", reward_mode: "terminal", ...(index !== null && { split, index }) };
    // An index has up to 64 bits, too many for a Number, so it is a string until now.
    const frame = JSON.stringify({ type: "reset", data });
    const first = await this.#ask(frame.replace(/"index":"0*(\d+)"/, '"index":$1'));
    this.turn += 1;
    return first;
  }

  /** A null action ends the episode early, as it does in an episode file. */
  step(action) {
    return this.#ask(JSON.stringify({ type: "step", data: action ?? { type: "truncate" } }));
  }

  async #connect() {
    const socket = await openSocket();
    let opened = false;
    this.#socket = socket;
    this.#outage = null;
    socket.onopen = () => {
      opened = true;
      this.#takeWaiting().resolve();
    };
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = ({ code, reason }) => {
      if (code === IDLE_CLOSE_CODE) this.#lose(`The server closed this session: ${reason}.`);
      else this.#lose(opened ? "The connection was lost." : "The server cannot be reached.");
    };
    return this.#answer();
  }

  async #ask(frame) {
    if (this.#outage) throw this.#outage;
    this.#socket.send(frame);
    return this.#answer();
  }

  #receive({ type, data }) {
    if (type !== "error") this.#takeWaiting().resolve({ ...data.observation, done: data.done });
    else if (data.code === "CAPACITY_REACHED") this.#lose("The server is full at the moment.");
    else this.#takeWaiting()?.reject(new Refusal(data.message));
  }

  #lose(message) {
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#socket = null;
    this.turn += 1;
    this.#outage = new Outage(message);
    (this.#takeWaiting()?.reject ?? this.#onOutage)(this.#outage);
  }

  #answer() {
    return new Promise((resolve, reject) => (this.#waiting = { resolve, reject }));
  }

  #takeWaiting() {
    const waiting = this.#waiting;
    this.#waiting = null;
    return waiting;
  }
}
