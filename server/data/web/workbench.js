// Decides what is on the stage: the visitor's own episode, or a replay.

import { addressOf, nameOf, scenarioIn } from "./address.js";
import { Episode, opensAlike, Superseded } from "./episode.js";
import { forget, keep, keptWork } from "./kept.js";
import { getJson, Outage, Refusal } from "./server.js";
import { Session } from "./session.js";
import { clearNotice, notify } from "./shell/notice.js";
import { Picker } from "./shell/picker.js";
import { Player } from "./shell/player.js";
import { askToDiscard } from "./shell/questions.js";
import { Stage } from "./shell/stage.js";
import { plural } from "./widgets/format.js";

export class Workbench {
  #session = new Session((outage) => this.#episode?.done === false && !this.#stage.isLocked && this.#offerToResume(outage));
  #queue = Promise.resolve();
  #episode = null;
  #player = null;
  #isKept = false;
  #picker;
  #stage;

  constructor(catalogue) {
    this.#picker = new Picker(catalogue, (scenario) => this.play(scenario));
    this.#stage = new Stage(catalogue, { act: (action) => this.#act(action), onEdit: () => this.#keep() });
  }

  /** Play what the address names. The visitor may have gone Back again by the time that it starts. */
  followAddress() {
    const asked = location.search;
    const respell = (address) => location.search === asked && history.replaceState(null, "", address);
    this.#begin(() => this.#takeUp(scenarioIn(asked), respell));
  }

  /** Start afresh. If there is unfinished work on that scenario, the visitor decides. */
  play(scenario) {
    this.#begin(async () => {
      const isOnStage = this.#episode && addressOf(scenario) === addressOf(this.#episode.scenario);
      const discards = (isOnStage && this.#stage.isLocked) || (await mayDiscard(scenario));
      if (discards) {
        const episode = await Episode.start(this.#session, scenario);
        forget(episode.scenario);
        this.#present(episode);
      } else if (discards === false && !(isOnStage && !this.#player)) {
        await this.#takeUp(scenario);
      }
    });
  }

  /** Watch the task's guide if it has one, and otherwise its reference analyst. */
  watch() {
    const { scenario, hasGuide } = this.#picker;
    const query = { task_id: scenario.task, seed: scenario.index };
    this.#begin(async () => {
      const script = hasGuide
        ? { agent: "Guide", ...(await getJson("workbench/guide", query)) }
        : { agent: "Reference analyst", actions: await getJson("workbench/analyst", query) };
      this.#present(await Episode.start(this.#session, scenario));
      this.#replay(script).play();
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
        else if (error instanceof Superseded) this.#lock(error);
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
    return this.#run(() => episode === this.#episode && !this.#stage.isLocked && job(episode), onOutage);
  }

  /** Open a scenario where the visitor left off. */
  async #takeUp(scenario, showAddress) {
    const episode = await Episode.start(this.#session, scenario);
    const work = keptWork(episode.scenario);
    if (!work) return this.#present(episode, showAddress);
    if (!opensAlike(work.opening, episode.opening)) {
      this.#present(episode, showAddress);
      return notify("The server now has another scenario at this address, so your earlier work does not apply to it.");
    }
    for (const action of work.actions) if (!episode.done) await episode.take(action);
    this.#present(episode, showAddress);
    this.#stage.show(episode.actions.length);
    this.#stage.drafts = work.drafts;
    this.#isKept = true;
    if (episode.done) return;
    const restored = `Your work is restored, with ${plural(work.actions.length, "step")} taken.`;
    notify(restored, { "Start again": () => this.play(episode.scenario), Dismiss: clearNotice });
  }

  #present(episode, showAddress = addToHistory) {
    const isLive = episode instanceof Episode;
    const left = this.#isKept && !this.#stage.isLocked && this.#episode.scenario;
    this.#endReplay();
    this.#episode = episode;
    this.#isKept = false;
    clearNotice();
    if (left && keptWork(left)?.done === false) {
      const goBack = () => this.#begin(() => this.#takeUp(left));
      notify(`Your work on ${nameOf(left)} is kept.`, { "Go back to it": goBack, Dismiss: clearNotice });
    }
    this.#stage.open(episode, { textOnly: !isLive });
    if (!isLive) return;
    this.#picker.scenario = episode.scenario;
    showAddress(addressOf(episode.scenario));
  }

  #keep() {
    if (this.#player || !(this.#episode instanceof Episode)) return;
    const { scenario, opening, actions, done } = this.#episode;
    const hasWork = actions.length > 0 || this.#stage.hasDrafts;
    if (hasWork) keep(scenario, { opening, actions, drafts: this.#stage.drafts, done });
    else if (this.#isKept) forget(scenario);
    this.#isKept = hasWork;
  }

  async #act(action) {
    if (this.#player) return notify("This is a replay. Take over to act yourself.");
    return this.#continue(async (episode) => {
      if (episode.done) throw new Refusal("This episode is over. Start a new one to play on.");
      for (const each of await this.#stage.vet(action)) {
        await episode.take(each);
        clearNotice();
        this.#stage.show(episode.actions.length);
        this.#keep();
        if (episode.steps.at(-1).observation.action_error) break;
      }
    });
  }

  #replay(script) {
    const { actions, steps: recorded } = script;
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
        const discards = await mayDiscard(episode.scenario);
        if (discards === false) await this.#takeUp(episode.scenario);
        if (!discards) return;
        await episode.restore(count);
        this.#endReplay();
        clearNotice();
        forget(episode.scenario);
        this.#keep();
      });
    const isLive = this.#episode instanceof Episode;
    this.#player = new Player(script, seek, isLive ? takeOver : null);
    return this.#player;
  }

  #endReplay() {
    this.#player?.close();
    this.#player = null;
  }

  #offerToResume(outage) {
    const resume = () => this.#continue((episode) => episode.restore().then(clearNotice));
    this.#player?.pause();
    notify(outage.message, { Resume: resume, "Start again": () => this.play(this.#episode.scenario) });
  }

  #lock({ message }) {
    this.#endReplay();
    this.#stage.lock();
    notify(message, { "Start again": () => this.play(this.#episode.scenario) });
  }
}

/** True to start afresh, false to carry on with the kept work, and undefined to do neither. */
async function mayDiscard(scenario) {
  const work = keptWork(scenario);
  return !work || work.done || askToDiscard(scenario, work);
}

function addToHistory(address) {
  if (address !== location.search) history.pushState(null, "", address);
}

function endsAlike({ observation: then }, { observation: now }) {
  return then.output === now.output && Math.abs((then.score ?? 0) - (now.score ?? 0)) < 1e-9;
}
