// The links between views. Each view is found again as it was left, with all that was typed into it.

import { address, element } from "./common.js";

export const stateOf = (url) => Object.fromEntries(new URLSearchParams(new URL(url).hash.slice(1)));

// A function with which a view notes in the address how its slider or its map has moved. A result stays in sight until
// the next one comes, and by then the address is no longer its own.
export function addressKeeper(signal) {
  let own = location.hash;
  return (state) => {
    if (signal.aborted || location.hash !== own) return;
    history.replaceState(null, "", address(state));
    own = location.hash;
  };
}

export class Navigation {
  #lastStates = new Map(); // by form
  #current = null;

  constructor(nav, forms) {
    this.links = new Map(forms.map((form) => [form, element("a", {}, form.dataset.title)]));
    nav.append(...this.links.values());
    nav.addEventListener("click", (event) => {
      const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
      if (event.target.ariaCurrent && !opensTab) event.preventDefault(); // or what is not sent yet would be lost
    });
  }

  // A view changes its own address as a slider or a map moves, so its state is taken when it is left.
  leave(state) {
    if (this.#current) this.#lastStates.set(this.#current, state);
  }

  // Tells whether it was another view until now.
  show(form, state) {
    const isSwitch = form !== this.#current;
    const last = isSwitch ? this.#lastStates.get(form) : undefined;
    this.#current = form;
    for (const field of form.querySelectorAll("[name]")) {
      const mayHoldDraft = last && last[field.name] === state[field.name] && !field.matches("select");
      if (!mayHoldDraft) field.value = state[field.name] ?? "";
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
    for (const [other, link] of this.links) {
      other.hidden = other !== form;
      link.href = address({ ...(other === form ? state : this.#stateFor(other, state.word)), view: other.id });
      link.ariaCurrent = other === form ? "page" : null;
    }
    document.title = [state.word ?? state.query, form.dataset.title, "firth"].filter(Boolean).join(" · ");
    return isSwitch;
  }

  // The word goes along to other views, but not to one whose sentences are about another. No model goes with it, so
  // that the view can choose one that has the word.
  #stateFor(form, word) {
    const last = this.#lastStates.get(form) ?? {};
    const hasShownIt = word === last.word && !form.hasAttribute("data-lacks-word");
    const takesWord = word && !hasShownIt && form.elements.word && !form.elements.texts?.value;
    if (!takesWord) return last;
    return last.layout ? { word, layout: last.layout } : { word };
  }
}
