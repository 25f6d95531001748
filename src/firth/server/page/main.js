// The address holds the whole state: a form writes to it, and a view is drawn from it.

import { address, caution, element, failure, listed, quoted } from "./common.js";
import { addCompletion } from "./completion.js";
import { context } from "./context.js";
import { faultIn, faultOfExcess, textFields } from "./fields.js";
import { map } from "./map.js";
import { addressKeeper, Navigation, stateOf } from "./navigation.js";
import { KeyNeeded, Requests, TooMuch } from "./requests.js";
import { search } from "./search.js";
import { endWork, showWork } from "./status.js";
import { labelTask, mask, task } from "./tasks.js";
import { inPlainWords } from "./warnings.js";
import { analogy, neighbors } from "./words.js";

// By the id of their form. Each takes `{ fields, models, requests, form, namesModel, remember }`, and gives elements.
const VIEWS = { search, neighbors, analogy, map, context, mask, task };

const result = document.querySelector("#result");
const valuesOf = (form) => Object.fromEntries(new FormData(form));
const modelsFor = (form) => models.filter((model) => model.can.includes(form.dataset.needs));
const visibleForm = () => document.querySelector("form:not([hidden])");
const firstField = () => visibleForm()?.querySelector("input, textarea");
let models = [];
let forms = [];
let navigation;
let drawing = new AbortController();

async function draw() {
  const state = stateOf(location.href);
  const form = forms.find(({ id }) => id === state.view) ?? forms[0];
  const focusedForm = document.activeElement.form;
  const isSwitch = navigation.show(form, state);
  if (form.id === "task") labelTask(form, models);
  if (focusedForm && focusedForm !== form) firstField().focus();

  const requests = new Requests(restart());
  if (isSwitch) showResult([]);
  result.ariaBusy = true;
  showWork();
  const parts = await viewOf(form, state, requests).catch((error) => [explained(error, form)]);
  if (requests.signal.aborted) return;
  const warnings = [...new Set(requests.warnings.map(inPlainWords))].map((warning) => caution(warning));
  finish([...missingView(state, form), ...warnings, ...parts]);
}

// Calls off what is being drawn, and gives the signal for the next drawing.
function restart() {
  drawing.abort();
  drawing = new AbortController();
  for (const field of document.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  return drawing.signal;
}

function finish(parts) {
  showResult(parts);
  result.ariaBusy = false;
  endWork();
}

async function viewOf(form, state, requests) {
  const fields = { ...state, ...valuesOf(form) };
  for (const { name } of textFields(form)) fields[name] = state[name] ?? ""; // and not what is typed but not sent
  const suitable = modelsFor(form);
  if (state.model && !suitable.some(({ name }) => name === state.model)) throw unsuitable(state.model, form);
  const fault = faultIn(form, fields);
  if (fault) throw fault;
  const namesModel = Boolean(state.model);
  const remember = addressKeeper(requests.signal);
  return VIEWS[form.id]({ fields, models: suitable, requests, form, namesModel, remember });
}

function unsuitable(name, form) {
  const isServed = models.some((model) => model.name === name);
  const cause = isServed ? "does not suit this view" : "is not served here";
  const others = listed(modelsFor(form).map((model) => model.name));
  const cure = `For ${others}, press ${quoted(form.querySelector("button").textContent)}.`;
  return new Error(`The address names the model ${quoted(name)}, which ${cause}. ${cure}`);
}

function missingView(state, form) {
  if (!state.view || state.view === form.id) return [];
  const title = [...document.forms].find(({ id }) => id === state.view)?.dataset.title ?? state.view;
  return [caution(`The address names the view ${quoted(title)}, which no model here has.`)];
}

function explained(error, form) {
  const fault = error instanceof TooMuch ? faultOfExcess(form, error) : error;
  if (fault.field) fault.field.ariaInvalid = true;
  return failure(fault.message);
}

// If the focus is in the old result, it goes to the same place in the new one.
function showResult(parts) {
  const hadFocus = result.contains(document.activeElement);
  const cards = () => [...result.querySelectorAll("article")];
  const place = cards().findIndex((card) => card.contains(document.activeElement));
  result.replaceChildren(...parts);
  if (!hadFocus) return;
  const target = result.querySelector("canvas, [data-resumes]") ?? cards()[place]?.querySelector("a") ?? result;
  target.focus({ preventScroll: target === result });
}

function submit(form) {
  const values = valuesOf(form);
  const fault = faultIn(form, values);
  const next = address({ view: form.id, ...values });
  if (fault) {
    restart();
    finish([explained(fault, form)]);
    fault.field.focus();
  } else if (next === location.hash) {
    draw();
  } else {
    location.hash = next;
  }
}

function setUpForm(form) {
  const names = modelsFor(form).map(({ name }) => name);
  const choice = form.elements.model; // a view without one shows all models
  choice?.append(...names.map((name) => element("option", { value: name }, name)));
  for (const input of form.querySelectorAll("[data-completes]")) {
    addCompletion(input, () => (choice ? [choice.value] : names));
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(form);
  });
  form.addEventListener("change", ({ target }) => {
    if (!target.matches("select")) return;
    if (form.id === "task") labelTask(form, models);
    if (form.checkValidity()) {
      submit(form);
    } else {
      location.hash = address({ view: form.id, ...valuesOf(form) }); // or another model's result would stay in sight
    }
  });
}

function handleShortcut(event) {
  if (event.isComposing) return;
  const isTyping = event.target.matches("input, textarea");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    firstField()?.select();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
}

function setUpTheme() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.theme ?? "";
  document.querySelector("#theme").addEventListener("click", () => {
    const ofSystem = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const current = root.dataset.theme || ofSystem;
    const next = current === "dark" ? "light" : "dark";
    root.dataset.theme = next;
    localStorage.theme = next;
    dispatchEvent(new Event("repaint"));
  });
}

// The key is kept until the tab is closed.
function askForKey() {
  const form = document.querySelector("#key");
  form.hidden = false;
  if (sessionStorage.apiKey) showResult([failure("That is not the server's key.")]);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.apiKey = firstField().value.trim();
    location.reload();
  });
}

async function start() {
  models = await new Requests().get("models");
  forms = [...document.forms].filter((form) => modelsFor(form).length > 0);
  navigation = new Navigation(document.querySelector("nav"), forms);
  if (forms.length === 0) throw new Error("These models only embed texts, so the page has no view of them.");
  forms.forEach(setUpForm);
  addEventListener("hashchange", (event) => {
    navigation.leave(stateOf(event.oldURL));
    draw();
  });
  draw();
}

addEventListener("keydown", handleShortcut);
setUpTheme();
await start().catch((error) => (error instanceof KeyNeeded ? askForKey() : showResult([failure(error.message)])));
firstField()?.focus();
