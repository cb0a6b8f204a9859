// Builds elements. A string always becomes a text node: nothing here parses markup.

export const byId = (id) => document.getElementById(id);

/** An attribute named `on…` is a listener. False, null and undefined leave out an attribute or child. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** Replace an element's children. The focus stays on the one with its `data-key`, or else near by. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...nodes(children));
  if (!focused || focused === document.activeElement) return;
  const heir = [...element.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused.dataset.key);
  if (!heir && element.tabIndex < 0) element.tabIndex = -1;
  (heir ?? element).focus({ preventScroll: true });
}

export function button(text, onClick, attributes = {}) {
  return h("button", { type: "button", "data-key": attributes["aria-label"] ?? text, ...attributes, onclick: () => onClick() }, text);
}

/** A button that costs a step, and is marked so. With no `onClick`, it submits its form. */
export function stepButton(text, onClick, attributes = {}) {
  const marked = { ...attributes, class: `step ${attributes.class ?? ""}` };
  return onClick ? button(text, onClick, marked) : h("button", marked, text);
}

export function toggleButton(element, onToggle) {
  element.onclick = () => {
    const on = element.ariaPressed !== "true";
    element.ariaPressed = on;
    onToggle(on);
  };
}

export function form(attributes, onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form", { ...attributes, onsubmit }, children);
}

/** A box for an address, a path, a filter or the like, which no browser should correct. */
export function codeInput(attributes = {}, tag = "input") {
  return h(tag, { class: "code", spellcheck: "false", autocomplete: "off", autocapitalize: "off", ...attributes });
}

/** A view's `draft`, made of named parts. Each is a text control, or has `read` and `write` itself. */
export function draftOf(parts) {
  const named = Object.entries(parts).map(([name, part]) => [
    name,
    part.read ? part : { read: () => part.value, write: (value) => (part.value = value) },
  ]);
  return {
    read: () => Object.fromEntries(named.map(([name, part]) => [name, part.read()])),
    write: (values) => named.forEach(([name, part]) => name in values && part.write(values[name])),
  };
}

export function field(text, control) {
  control.ariaLabel = text; // or its name would include a select's options
  return h("label", { class: "field" }, h("span", {}, text), control);
}

export function section(title, ...children) {
  return h("section", { class: "stack", "aria-label": title }, h("h2", {}, title), children);
}

/** A section that only changes the answer, and so is put away in a replay and at the end. */
export function editorSection(title, ...children) {
  const element = section(title, ...children);
  element.classList.add("editor");
  return element;
}

function nodes(children) {
  return children.flat(Infinity).filter(isGiven);
}

function isGiven(value) {
  return value !== false && value !== null && value !== undefined;
}
