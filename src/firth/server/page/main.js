// The address holds the whole state: a form writes to it, and a view is drawn from it.

import { address, element, failure, get } from "./common.js";
import { addCompletion } from "./completion.js";
import { context } from "./context.js";
import { map } from "./map.js";
import { analogy, labelTask, mask, neighbors, task } from "./views.js";

const VIEWS = { neighbors, analogy, map, context, mask, task }; // by the id of their form

const result = document.querySelector("#result");
const nav = document.querySelector("nav");
const models = await get("models");
const modelsFor = (form) => models.filter((model) => model.can.includes(form.dataset.needs));
const forms = [...document.forms].filter((form) => modelsFor(form).length > 0);
const valuesOf = (form) => Object.fromEntries(new FormData(form));
const firstField = () => document.querySelector("form:not([hidden]) :is(input, textarea)");
let drawing = new AbortController();

async function draw() {
  const state = new URLSearchParams(location.hash.slice(1));
  const form = forms.find(({ id }) => id === state.get("view")) ?? forms[0];
  showForm(form, state);
  updateNavigation(form, state.get("word"));

  drawing.abort();
  drawing = new AbortController();
  const signal = drawing.signal;
  const fields = { ...Object.fromEntries(state), ...valuesOf(form) };
  const view = VIEWS[form.id];
  result.setAttribute("aria-busy", true);
  const parts = await view(fields, modelsFor(form), signal).catch((error) => [failure(error)]);
  if (signal.aborted) return;
  result.replaceChildren(...parts);
  result.setAttribute("aria-busy", false);
}

function showForm(form, state) {
  for (const other of forms) other.hidden = other !== form;
  for (const field of form.querySelectorAll("[name]")) {
    field.value = state.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  if (form.id === "task") labelTask(form, models);
}

// The word goes along to the other views.
function updateNavigation(form, word) {
  for (const link of nav.children) {
    const view = link.dataset.view;
    link.href = address(word ? { view, word } : { view });
    if (view === form.id) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  document.title = [word, form.dataset.title, "firth"].filter(Boolean).join(" · ");
}

function setUpForm(form) {
  const names = modelsFor(form).map(({ name }) => name);
  const choice = form.elements.model; // a view without one shows all models
  nav.append(element("a", { "data-view": form.id }, form.dataset.title));
  choice?.append(...names.map((name) => element("option", { value: name }, name)));
  for (const input of form.querySelectorAll("[data-completes]")) {
    addCompletion(input, () => (choice ? [choice.value] : names));
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const next = address({ view: form.id, ...valuesOf(form) });
    if (next === location.hash) draw();
    else location.hash = next;
  });
  form.addEventListener("change", ({ target }) => {
    if (form.id === "task") labelTask(form, models);
    if (target.matches("select") && form.checkValidity()) form.requestSubmit();
  });
}

function handleShortcut(event) {
  const isTyping = event.target.matches("input, textarea");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    firstField().select();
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

forms.forEach(setUpForm);
addEventListener("hashchange", draw);
addEventListener("keydown", handleShortcut);
setUpTheme();
draw();
firstField().focus();
