// Decides what is on the stage: the visitor's own episode, or a replay.

import { addressOf, scenarioIn } from "./address.js";
import { Episode } from "./episode.js";
import { getJson, Outage, Refusal } from "./server.js";
import { Session } from "./session.js";
import { clearNotice, notify } from "./shell/notice.js";
import { Picker } from "./shell/picker.js";
import { Player } from "./shell/player.js";
import { Stage } from "./shell/stage.js";

export class Workbench {
  #session = new Session((outage) => this.#episode?.done === false && this.#offerToResume(outage));
  #queue = Promise.resolve();
  #episode = null;
  #player = null;
  #picker;
  #stage;

  constructor(catalogue) {
    this.#picker = new Picker(catalogue, (scenario) => this.play(scenario));
    this.#stage = new Stage(catalogue, (action) => this.#act(action));
  }

  /** Play what the address names. The visitor may have gone Back again by the time that it starts. */
  followAddress() {
    const asked = location.search;
    const respell = (address) => location.search === asked && history.replaceState(null, "", address);
    this.#begin(async () => this.#present(await Episode.start(this.#session, scenarioIn(asked)), respell));
  }

  play(scenario) {
    this.#begin(async () => this.#present(await Episode.start(this.#session, scenario)));
  }

  watchAnalyst() {
    const { scenario } = this.#picker;
    this.#begin(async () => {
      const actions = await getJson("workbench/analyst", { task_id: scenario.task, seed: scenario.index });
      this.#present(await Episode.start(this.#session, scenario));
      this.#replay({ agent: "Reference analyst", actions }).play();
    });
  }

  watchRecording(recording) {
    this.#begin(async () => {
      let difference;
      try {
        const episode = await Episode.start(this.#session, recording.scenario);
        difference = recording.differenceFrom(episode.steps[0].observation);
        if (!difference) this.#present(episode);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        difference = error.message.split(";")[0];
      }
      if (difference) {
        this.#present(recording);
        notify(`This server does not have the file’s scenario: ${difference}. The recorded text is shown instead.`);
      } else if (recording.error) {
        notify(`This episode was not finished: ${recording.error}`);
      }
      this.#replay(recording);
    });
  }

  showModelText(on) {
    this.#stage.showModelText(on);
  }

  /** Jobs take turns, so that a step can never land in the episode that follows its own. */
  #run(job, onOutage) {
    this.#queue = this.#queue.then(async () => {
      document.body.ariaBusy = true;
      try {
        return await job();
      } catch (error) {
        this.#player?.pause();
        if (error instanceof Outage) onOutage(error);
        else if (error instanceof Refusal) notify(error.message);
        else reportError(error);
      } finally {
        document.body.ariaBusy = false;
      }
    });
    return this.#queue;
  }

  #begin(job) {
    const again = () => this.#begin(job);
    this.#picker.lockDuring(this.#run(job, (outage) => notify(outage.message, { "Start again": again })));
  }

  /** Run a job on the episode that is on the stage now, unless another has taken its place. */
  #continue(job) {
    const episode = this.#episode;
    const onOutage = (outage) => this.#offerToResume(outage);
    return this.#run(() => episode === this.#episode && job(episode), onOutage);
  }

  #present(episode, showAddress = addToHistory) {
    const isLive = episode instanceof Episode;
    this.#endReplay();
    this.#episode = episode;
    clearNotice();
    this.#stage.open(episode, { textOnly: !isLive });
    if (!isLive) return;
    this.#picker.scenario = episode.scenario;
    showAddress(addressOf(episode.scenario));
  }

  #act(action) {
    if (this.#player) return notify("This is a replay. Take over to act yourself.");
    return this.#continue(async (episode) => {
      if (episode.done) throw new Refusal("This episode is over. Start a new one to play on.");
      await episode.take(action);
      clearNotice();
      this.#stage.show(episode.steps.length - 1);
    });
  }

  #replay({ agent, actions, steps: recorded }) {
    const seek = (count) =>
      this.#continue(async (episode) => {
        while (episode.steps.length <= count && !episode.done) {
          const number = episode.steps.length;
          await episode.take(actions[number - 1]);
          if (recorded && !endsAlike(recorded[number], episode.steps[number])) {
            notify(`At step ${number} this server’s answer differs from the recorded one.`);
          }
        }
        this.#stage.show(Math.min(count, episode.steps.length - 1));
        return this.#stage.position;
      });
    const takeOver = (count) =>
      this.#continue(async (episode) => {
        await episode.restore(count);
        this.#endReplay();
        clearNotice();
      });
    const isLive = this.#episode instanceof Episode;
    this.#player = new Player(agent, actions.length, seek, isLive ? takeOver : null);
    return this.#player;
  }

  #endReplay() {
    this.#player?.close();
    this.#player = null;
  }

  /** An episode is a pure function of its actions, so a new session can catch up with a lost one. */
  #offerToResume(outage) {
    const resume = () => this.#continue((episode) => episode.restore().then(clearNotice));
    this.#player?.pause();
    notify(outage.message, { Resume: resume, "Start again": () => this.play(this.#episode.scenario) });
  }
}

function addToHistory(address) {
  if (address !== location.search) history.pushState(null, "", address);
}

function endsAlike({ observation: then }, { observation: now }) {
  return then.output === now.output && Math.abs((then.score ?? 0) - (now.score ?? 0)) < 1e-9;
}
