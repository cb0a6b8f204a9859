// Shows an episode at any of its steps: its views side by side, and one report.

import { viewsFor } from "../views/index.js";
import { h, stepButton } from "../widgets/dom.js";
import { Tabs } from "../widgets/tabs.js";
import { resultPanel } from "./result.js";
import { showBrief, showProgress } from "./status.js";
import { transcript } from "./transcript.js";

export class Stage {
  #main = document.querySelector("main");
  #catalogue;
  #act;
  #episode;
  #environment;
  #views;
  #tabs;
  #transcript;
  #report;
  #shown;
  #asModel = false;

  constructor(catalogue, act) {
    this.#catalogue = catalogue;
    this.#act = act;
  }

  /** With `textOnly`, the steps have no structured fields, and nothing can be done. */
  open(episode, { textOnly }) {
    const isTask = (task) => task.task_id === episode.scenario.task;
    const environment = this.#catalogue.environments.find(({ tasks }) => tasks.some(isTask));
    this.#episode = episode;
    this.#environment = textOnly ? { tools: [] } : environment;
    showBrief(episode.scenario, environment?.tasks.find(isTask), episode.steps[0].observation);
    this.#mount();
    this.show(0);
  }

  /** How many actions' results are on show. */
  get position() {
    return this.#shown - 1;
  }

  show(position) {
    // A view only ever adds to what it has seen, so going back means starting over.
    if (position < this.position) this.#mount();
    const steps = this.#episode.steps.slice(0, position + 1);
    for (const step of steps.slice(this.#shown)) this.#add(step);
    this.#shown = steps.length;
    this.#transcript.reveal();
    showProgress(steps);
  }

  showModelText(on) {
    this.#asModel = on;
    if (!this.#views) return;
    this.#main.firstChild.hidden = on;
    this.#transcript.element.hidden = !on;
    this.#transcript.reveal();
  }

  #mount() {
    const { name, tools } = this.#environment;
    const desk = { tools, act: this.#act };
    const views = viewsFor(name, desk);
    const submit = () => this.#act(Object.assign({ action_type: "submit_report" }, ...views.map((view) => view.submission?.())));
    this.#views = views;
    this.#shown = 0;
    this.#tabs = views.length > 1 ? sourceTabs(views) : null;
    this.#transcript = transcript(this.#catalogue.prompts, desk);
    this.#report = h("div", { class: "findings scroll" }, views.map((view) => view.findings));
    this.#main.classList.remove("done");
    this.#main.replaceChildren(
      h("div", { class: "evidence" }, this.#tabs?.element ?? views[0].evidence),
      this.#transcript.element,
      h(
        "aside",
        { class: "panel", "aria-label": "Report" },
        this.#report,
        tools.length > 0 && h("div", { class: "submit" }, stepButton("Submit report", submit, { class: "primary" })),
      ),
    );
    this.#main.scrollTop = 0;
    this.showModelText(this.#asModel);
  }

  #add({ action, observation }) {
    this.#transcript.update({ action, observation });
    // Views are told only of actions that worked, whose arguments they can therefore trust.
    const verb = observation.action_error ? undefined : action?.action_type;
    for (const view of this.#views) {
      view.update(observation, verb ? action : {});
      if (view.verbs.includes(verb)) this.#tabs?.select(view.title);
    }
    if (!observation.done) return;
    const result = resultPanel(observation);
    const wasActing = this.#main.contains(document.activeElement);
    this.#report.prepend(result);
    this.#main.classList.add("done");
    if (wasActing) result.focus();
    result.scrollIntoView({ block: "nearest" });
  }
}

/** A view's tools come and go with its tab. The report stays. */
function sourceTabs(views) {
  const onSelect = (title) => {
    for (const view of views.filter((each) => !each.submission)) {
      for (const part of [view.findings].flat()) part.hidden = view.title !== title;
    }
  };
  const panes = Object.fromEntries(views.map((view) => [view.title, view.evidence]));
  onSelect(views[0].title);
  return new Tabs("Sources", panes, { onSelect });
}
