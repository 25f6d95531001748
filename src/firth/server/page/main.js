// The address holds the whole state: a form writes to it, and a view is drawn from it.

import { address, element, failure, get } from "./common.js";
import { addCompletion } from "./completion.js";
import { context } from "./context.js";
import { map } from "./map.js";
import { analogy, labelTask, mask, neighbors, task } from "./views.js";

const VIEWS = { neighbors, analogy, map, context, mask, task };
const [result, nav, root] = [document.querySelector("#result"), document.querySelector("nav"), document.documentElement];
const models = await get("models");
const modelsFor = (form) => models.filter((model) => model.can.includes(form.dataset.needs));
const forms = [...document.forms].filter((form) => modelsFor(form).length);
let drawing = new AbortController();

async function draw() {
  const state = new URLSearchParams(location.hash.slice(1));
  const form = forms.find(({ id }) => id === state.get("view")) ?? forms[0];
  for (const other of forms) other.hidden = other !== form;
  for (const field of form.querySelectorAll("[name]")) {
    field.value = state.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  for (const link of nav.children) {
    const { view } = link.dataset;
    link.href = address({ view, ...(state.get("word") && { word: state.get("word") }) });
    view === form.id ? link.setAttribute("aria-current", "page") : link.removeAttribute("aria-current");
  }
  document.title = [state.get("word"), form.dataset.title, "firth"].filter(Boolean).join(" · ");
  if (form.id === "task") labelTask(form, models);
  drawing.abort();
  const { signal } = (drawing = new AbortController());
  const fields = { ...Object.fromEntries(state), ...Object.fromEntries(new FormData(form)) };
  result.setAttribute("aria-busy", true);
  const parts = await VIEWS[form.id](fields, modelsFor(form), signal).catch((error) => [failure(error)]);
  if (signal.aborted) return;
  result.replaceChildren(...parts);
  result.setAttribute("aria-busy", false);
}

for (const form of forms) {
  const names = modelsFor(form).map(({ name }) => name);
  const choice = form.elements.model;
  nav.append(element("a", { "data-view": form.id }, form.dataset.title));
  choice?.append(...names.map((name) => element("option", { value: name }, name)));
  for (const input of form.querySelectorAll("[data-completes]")) addCompletion(input, () => (choice ? [choice.value] : names));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const next = address({ view: form.id, ...Object.fromEntries(new FormData(form)) });
    next === location.hash ? draw() : (location.hash = next);
  });
  form.addEventListener("change", ({ target }) => {
    if (form.id === "task") labelTask(form, models);
    if (target.matches("select") && form.checkValidity()) form.requestSubmit();
  });
}

addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea");
  if (event.key === "/" && !isTyping) {
    event.preventDefault();
    document.querySelector("form:not([hidden]) :is(input, textarea)").select();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
root.dataset.theme = localStorage.theme ?? "";
document.querySelector("#theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
  dispatchEvent(new Event("repaint"));
});
draw();
document.querySelector("form:not([hidden]) :is(input, textarea)").focus();
