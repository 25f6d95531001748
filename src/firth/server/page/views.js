// The views that are lists. Each takes the form's fields and the models that suit it, and gives elements.

import { address, card, element, failure, get, lines, marked, note, post, ranked } from "./common.js";

const FIELDS = {
  classify: ["Text"],
  tag: ["Text"],
  pair: ["First text", "Second text"],
  similarity: ["First text", "Second text"],
  choice: ["Context", "Options, one to a line"],
  answer: ["Question", "Passage"],
};
const toNeighbors = (word) => address({ view: "neighbors", word });

function sideBySide(models, content) {
  const cards = models.map(async (model) => {
    const about = note(`${model.method} · ${model.words.toLocaleString("en")} words · dim ${model.dim}`);
    return card(model.name, about, await content(model.name).catch(failure));
  });
  return Promise.all(cards);
}

export function neighbors({ word }, models) {
  return sideBySide(models, async (model) => {
    if (word.trim()) return ranked(await get("neighbors", { model, word: word.trim(), k: 15 }), toNeighbors);
    const some = (await get("complete", { model, k: 400 })).slice(-24);
    return element("p", {}, "Try ", ...some.flatMap((one) => [element("a", { href: toNeighbors(one) }, one), " · "]).slice(0, -1));
  });
}

export async function analogy(fields, models) {
  const [a, b, c] = [fields.a, fields.b, fields.c].map((word) => word.trim());
  if (!(a && b && c)) return [];
  return sideBySide(models, async (model) => ranked(await get("analogy", { model, a, b, c }), toNeighbors));
}

export async function mask({ model, text }) {
  const masks = text ? await post("fill-mask", { model, text }) : [];
  return masks.map((guesses, i) => card(`Mask ${i + 1}`, ranked(guesses)));
}

export function labelTask(form, models) {
  const labels = FIELDS[models.find(({ name }) => name === form.elements.model.value).task];
  form.querySelectorAll(".whole").forEach((label, i) => {
    label.hidden = !labels[i];
    label.firstElementChild.textContent = labels[i] ?? "";
  });
}

export async function task({ model, text, second }, models) {
  if (!text) return [];
  const kind = models.find(({ name }) => name === model).task;
  const input = FIELDS[kind].length === 1 ? text : [text, kind === "choice" ? lines(second) : second];
  const [found] = await post("predict", { model, inputs: [input] });
  if (kind === "similarity") return [card(`Score: ${found.score.toFixed(2)}`)];
  if (kind === "answer") {
    return [card(found.text, note(`probability ${found.probability.toFixed(3)}`), ...marked(second, [found]))];
  }
  if (kind === "tag") {
    const marksEntities = found.tags.every((tag) => /^(O|[BI](-.+)?)$/.test(tag));
    const spans = marksEntities ? found.entities : found.offsets.map(([start, end], i) => ({ start, end, label: found.tags[i] }));
    return [card(marksEntities ? "Entities" : "Tags", element("p", {}, ...marked(text, spans)))];
  }
  const shares = Object.entries(found.probabilities).map(([word, score]) => ({ word, score }));
  return [card(found.label, ranked(shares.sort((a, b) => b.score - a.score).slice(0, 20)))];
}
