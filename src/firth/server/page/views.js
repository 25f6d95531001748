// The views that are lists. Each takes the form's fields and the models that suit it, and gives elements.

import { address, card, element, failure, get, lines, marked, note, post, ranked } from "./common.js";

const NEIGHBORS = 15;
const SUGGESTIONS = 24;
const LAST_SUGGESTED_RANK = 400; // the most frequent words of all have dull neighbours
const MOST_LABELS = 20;
const ENTITY_TAG = /^(O|[BI](-.+)?)$/;
const TASK_FIELDS = {
  classify: ["Text"],
  tag: ["Text"],
  pair: ["First text", "Second text"],
  similarity: ["First text", "Second text"],
  choice: ["Context", "Options, one to a line"],
  answer: ["Question", "Passage"],
};

const toNeighbors = (word) => address({ view: "neighbors", word });
const taskOf = (modelName, models) => models.find(({ name }) => name === modelName).task;

function sideBySide(models, contentOf) {
  const cards = models.map(async (model) => {
    const about = note(`${model.method} · ${model.words.toLocaleString("en")} words · dim ${model.dim}`);
    const content = await contentOf(model.name).catch(failure);
    return card(model.name, about, content);
  });
  return Promise.all(cards);
}

export function neighbors(fields, models) {
  const word = fields.word.trim();
  if (!word) return sideBySide(models, suggestions);
  return sideBySide(models, async (model) => {
    const found = await get("neighbors", { model, word, k: NEIGHBORS });
    return ranked(found, toNeighbors);
  });
}

async function suggestions(model) {
  const frequent = await get("complete", { model, k: LAST_SUGGESTED_RANK });
  const paragraph = element("p", {}, "Try ");
  frequent.slice(-SUGGESTIONS).forEach((word, i) => {
    if (i > 0) paragraph.append(" · ");
    paragraph.append(element("a", { href: toNeighbors(word) }, word));
  });
  return paragraph;
}

export async function analogy(fields, models) {
  const [a, b, c] = [fields.a, fields.b, fields.c].map((word) => word.trim());
  if (!a || !b || !c) return [];
  return sideBySide(models, async (model) => {
    const found = await get("analogy", { model, a, b, c });
    return ranked(found, toNeighbors);
  });
}

export async function mask({ model, text }) {
  if (!text) return [];
  const masks = await post("fill-mask", { model, text });
  return masks.map((guesses, i) => card(`Mask ${i + 1}`, ranked(guesses)));
}

// Shows and names the fields that the chosen model's task has.
export function labelTask(form, models) {
  const titles = TASK_FIELDS[taskOf(form.elements.model.value, models)];
  form.querySelectorAll(".whole").forEach((label, i) => {
    label.hidden = i >= titles.length;
    label.firstElementChild.textContent = titles[i] ?? "";
  });
}

export async function task({ model, text, second }, models) {
  if (!text) return [];
  const kind = taskOf(model, models);
  const explain = models.find(({ name }) => name === model).can.includes("explain");
  const [found] = await post("predict", { model, inputs: [taskInput(kind, text, second)], explain });
  if (kind === "similarity") return [card(`Score: ${found.score.toFixed(2)}`)];
  if (kind === "answer") return [answerCard(found, second)];
  if (kind === "tag") return [tagsCard(found, text)];
  return [labelCard(found), ...evidenceCards(found)];
}

function taskInput(kind, text, second) {
  if (TASK_FIELDS[kind].length === 1) return text;
  return [text, kind === "choice" ? lines(second) : second];
}

function answerCard(span, passage) {
  if (!span.text) return card("No answer", note(`probability ${span.probability.toFixed(3)}`));
  return card(span.text, note(`probability ${span.probability.toFixed(3)}`), ...marked(passage, [span]));
}

function tagsCard({ tags, offsets, entities }, text) {
  if (tags.every((tag) => ENTITY_TAG.test(tag))) {
    return card("Entities", element("p", {}, ...marked(text, entities)));
  }
  const words = offsets.map(([start, end], i) => ({ start, end, label: tags[i] }));
  return card("Tags", element("p", {}, ...marked(text, words)));
}

function labelCard({ label, labels = [label], probabilities }) {
  const shares = Object.entries(probabilities).map(([word, score]) => ({ word, score }));
  shares.sort((a, b) => b.score - a.score);
  return card(labels.join(", ") || "No label", ranked(shares.slice(0, MOST_LABELS)));
}

function evidenceCards({ label, labels = [label], evidence = [] }) {
  return labels.flatMap((name) => {
    const own = evidence.filter((item) => item.label === name).map(({ ngram, weight }) => ({ word: ngram, score: weight }));
    return own.length > 0 ? [card(`Why ${name}`, ranked(own, null, own[0].score))] : [];
  });
}
