// A list of the words that begin as typed. Arrows choose, Enter takes, Escape closes.

import { element, setAttributes } from "./common.js";
import { Requests } from "./requests.js";

const MOST_WORDS = 8;
const NONE = -1;
const INPUT_METHOD_KEY = 229; // Safari sends the Enter that ends a composition after its end, with this code

let listCount = 0;

export function addCompletion(input, modelNames) {
  listCount += 1;
  const list = element("span", { role: "listbox", id: `words-${listCount}`, hidden: "" });
  let chosen = NONE;
  let latestChange = 0; // an answer to an earlier one is stale
  input.after(list);
  setAttributes(input, { role: "combobox", autocomplete: "off", autocapitalize: "off", "aria-controls": list.id });

  function show(words) {
    latestChange += 1;
    const options = words.map((word, i) => element("span", { role: "option", id: `${list.id}-${i}` }, word));
    list.replaceChildren(...options);
    list.hidden = words.length === 0;
    input.setAttribute("aria-expanded", !list.hidden);
    choose(NONE);
  }

  function close() {
    show([]);
  }

  function choose(number) {
    chosen = number;
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", i === chosen));
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  }

  function take(option) {
    if (option) input.value = option.textContent;
    close();
  }

  async function complete() {
    latestChange += 1;
    const change = latestChange;
    const words = await completions(input.value.trim(), modelNames());
    if (change === latestChange) show(words);
  }

  // While an input method composes, the field holds pinyin, and the method's own list is open.
  input.addEventListener("input", (event) => (event.isComposing ? close() : complete()));
  input.addEventListener("compositionend", complete);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return; // these keys belong to the input method
    const count = list.children.length;
    if (event.key === "ArrowDown" && count > 0) {
      event.preventDefault();
      choose((chosen + 1) % count);
    } else if (event.key === "ArrowUp" && count > 0) {
      event.preventDefault();
      choose(chosen > 0 ? chosen - 1 : count - 1);
    } else if (event.key === "Enter" || event.key === "Tab") {
      take(list.children[chosen]);
    } else if (event.key === "Escape") {
      close();
    }
  });
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
  list.addEventListener("click", (event) => {
    take(event.target.closest("[role=option]"));
    if (input.form.checkValidity()) input.form.requestSubmit();
  });
  close();
}

// The models take turns: first the most frequent word of each, then the second.
async function completions(prefix, models) {
  if (!prefix) return [];
  const ask = (model) => new Requests().get("complete", { model, prefix, k: MOST_WORDS }).catch(() => []);
  const answers = await Promise.all(models.map(ask));
  const words = new Set();
  for (let rank = 0; rank < MOST_WORDS; rank++) {
    for (const answer of answers) {
      if (rank < answer.length) words.add(answer[rank]);
    }
  }
  return [...words].slice(0, MOST_WORDS);
}
