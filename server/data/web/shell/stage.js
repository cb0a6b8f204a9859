// Shows an episode at any of its steps: its views side by side, and one report.

import { viewsFor } from "../views/index.js";
import { h, stepButton } from "../widgets/dom.js";
import { Tabs } from "../widgets/tabs.js";
import { picturePanel } from "./picture.js";
import { askAboutDoubts, askAboutLastStep } from "./questions.js";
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
  #blankDrafts;
  #asModel = false;

  /** `onEdit` hears of whatever may have changed the drafts. */
  constructor(catalogue, { act, onEdit }) {
    this.#catalogue = catalogue;
    this.#act = act;
    for (const kind of ["input", "change", "click", "dblclick", "keyup", "submit"]) document.addEventListener(kind, onEdit);
  }

  /** With `textOnly`, the steps have no structured fields, and nothing can be done. */
  open(episode, { textOnly }) {
    const { environments, tools } = this.#catalogue;
    const task = environments.flatMap(({ tasks }) => tasks).find(({ task_id }) => task_id === episode.scenario.task);
    this.#episode = episode;
    this.#environment = textOnly ? { tools: [] } : { name: task.variant, tools: tools[task.variant] };
    showBrief(episode.scenario, task, episode.steps[0].observation);
    this.#mount();
    this.show(0);
    this.#main.inert = false;
    this.#blankDrafts = JSON.stringify(this.drafts);
  }

  /** Nothing can be done until another episode opens. */
  lock() {
    this.#main.inert = true;
  }

  get isLocked() {
    return this.#main.inert;
  }

  /** What is typed into the views and the model's form, as JSON values. */
  get drafts() {
    return [...this.#views, this.#transcript].map(({ draft }) => draft?.read() ?? null);
  }

  set drafts(drafts) {
    [...this.#views, this.#transcript].forEach(({ draft }, at) => drafts[at] && draft?.write(drafts[at]));
  }

  get hasDrafts() {
    return JSON.stringify(this.drafts) !== this.#blankDrafts;
  }

  /** The actions to take when the visitor asks for one. They are asked first if it would lose work. */
  async vet(action) {
    const { steps_remaining } = this.#episode.steps.at(-1).observation;
    if (action.action_type === "submit_report") {
      const isFromViews = JSON.stringify(action) === JSON.stringify(this.#submission()); // and not from the model's form
      const doubts = this.#views.flatMap((view) => view.doubts?.() ?? []).filter((doubt) => isFromViews || doubt.action);
      const first = doubts.length ? await askAboutDoubts(doubts, steps_remaining) : [];
      return first ? [...first, action] : [];
    }
    const isLook = this.#environment.tools.find(({ name }) => name === action.action_type)?.read_only;
    if (steps_remaining > 1 || !(isLook || this.#views.some((view) => view.submission))) return [action];
    const chosen = await askAboutLastStep(action, this.#submission());
    return chosen ? [chosen] : [];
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
    const submit = () => this.#act(this.#submission());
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

  #submission() {
    return Object.assign({ action_type: "submit_report" }, ...this.#views.map((view) => view.submission?.()));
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
    const drawing = observation.metadata?.extras.drawing;
    const evidence = this.#main.firstChild;
    if (drawing) evidence.append(new Tabs("After the episode", { "The intrusion": picturePanel(drawing), Evidence: evidence.firstChild }).element);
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
