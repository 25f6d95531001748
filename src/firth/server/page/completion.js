// A list of the words that begin as typed. Arrows choose, Enter takes, Escape closes.

import { element, get } from "./common.js";

let lists = 0;

export function addCompletion(input, modelsOf) {
  const list = element("span", { role: "listbox", id: `words-${lists++}`, hidden: "" });
  let chosen = -1;
  let latest = 0;
  input.after(list);
  const roles = { role: "combobox", autocomplete: "off", autocapitalize: "off", "aria-controls": list.id };
  for (const [name, value] of Object.entries(roles)) input.setAttribute(name, value);

  function show(words) {
    latest++;
    list.replaceChildren(...words.map((word, i) => element("span", { role: "option", id: `${list.id}-${i}` }, word)));
    list.hidden = !words.length;
    input.setAttribute("aria-expanded", !list.hidden);
    choose(-1);
  }

  function choose(number) {
    chosen = number;
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", i === chosen));
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  }

  function take(option) {
    if (option) input.value = option.textContent;
    show([]);
  }

  input.addEventListener("input", async () => {
    const [turn, prefix] = [++latest, input.value.trim()];
    const asked = prefix ? modelsOf().map((model) => get("complete", { model, prefix, k: 8 }).catch(() => [])) : [];
    const found = await Promise.all(asked);
    const inTurns = [...Array(8).keys()].flatMap((rank) => found.flatMap((words) => words[rank] ?? []));
    if (turn === latest) show([...new Set(inTurns)].slice(0, 8));
  });
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return; // these keys belong to a Chinese input method
    const [step, count] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], list.children.length];
    if (step && count) {
      event.preventDefault();
      choose((Math.max(chosen, -Math.max(step, 0)) + step + count) % count);
    }
    if (event.key === "Enter" || event.key === "Tab") take(list.children[chosen]);
    if (event.key === "Escape") show([]);
  });
  input.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", (event) => {
    take(event.target.closest("[role=option]"));
    if (input.form.checkValidity()) input.form.requestSubmit();
  });
  show([]);
}
