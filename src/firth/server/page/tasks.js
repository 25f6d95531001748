// What a model predicts for a text: the word behind a mask, or the result of its task.

import { card, introduction, lines, marked, note, passage, ranked } from "./common.js";
import { FieldFault, textFields } from "./fields.js";

const MOST_LABELS = 20;
const ENTITY_TAG = /^(O|[BI](-.+)?)$/;
const MASK = /\[MASK\]|<mask>/;
const MASK_EXAMPLES = ["Paris is the [MASK] of France.", "巴黎是[MASK]国的首都。"];
const ABOUT_MASKS = "Write [MASK] in the place of a word, and the model guesses it from the words on both sides.";
const ABOUT_TASKS = {
  classify: "This model gives a text one or more of the labels that it has learnt.",
  tag: "This model labels the words of a text, such as the names of people and places.",
  pair: "This model labels how two texts relate, such as whether one follows from the other.",
  similarity: "This model scores how alike two texts are.",
  choice: "This model chooses the option that fits the context best.",
  answer: "This model finds the answer to a question within a passage.",
  match: "This model ranks your answers by how well they fit the question.",
};
const TASK_FIELDS = {
  classify: [{ title: "Text" }],
  tag: [{ title: "Text" }],
  pair: [{ title: "First text" }, { title: "Second text" }],
  similarity: [{ title: "First text" }, { title: "Second text" }],
  choice: [{ title: "Context", isOptional: true }, { title: "Options, one to a line", leastLines: 2 }],
  answer: [{ title: "Question" }, { title: "Passage" }],
  match: [{ title: "Question" }, { title: "Answers, one to a line" }],
};

const named = (name, models) => models.find((model) => model.name === name);
const bestFirst = (items) => items.toSorted((a, b) => b.score - a.score);
const asItems = (scores) => Object.entries(scores).map(([word, score]) => ({ word, score }));

export async function mask({ fields: { model, text }, requests, form }) {
  if (!text) {
    const examples = MASK_EXAMPLES.map((example) => [example, { view: "mask", model, text: example }]);
    return [introduction("A missing word", ABOUT_MASKS, Object.fromEntries(examples))];
  }
  if (!MASK.test(text)) throw new FieldFault(form.elements.text, "has no [MASK]. Put one in a word's place.");
  const masks = await requests.post("fill-mask", { model, text });
  return masks.map((guesses, i) => card(`Mask ${i + 1}`, note("The probability of each word"), ranked(guesses)));
}

// Shows and names the fields that the chosen model's task has.
export function labelTask(form, models) {
  const wanted = TASK_FIELDS[named(form.elements.model.value, models).task];
  form.querySelectorAll("textarea").forEach((field, i) => {
    const label = field.closest("label");
    const { title = "", isOptional = false, leastLines = 0 } = wanted[i] ?? {};
    label.hidden = !title;
    label.firstChild.textContent = title;
    field.required = Boolean(title) && !isOptional;
    field.dataset.leastLines = leastLines;
  });
}

export async function task({ fields, models, requests, form }) {
  const { model, text, second } = fields;
  const { task: kind, can, first_option: naming } = named(model, models);
  const isUnfilled = textFields(form).some((field) => field.required && !fields[field.name]);
  if (isUnfilled) return [introduction(model, ABOUT_TASKS[kind])];
  const inputs = inputsOf(kind, text, second);
  const results = await requests.post("predict", { model, inputs, explain: can.includes("explain") });
  const [found] = results;
  if (kind === "match") return [matchesCard(results, lines(second))];
  if (kind === "answer") return [answerCard(found, second)];
  if (kind === "tag") return [tagsCard(found, text)];
  if (kind === "choice") return [choiceCard(found, lines(second), naming)];
  if ("score" in found) return [ratingCard(found)];
  if ("scores" in found) return [scoresCard(found)];
  return [labelCard(found), ...evidenceCards(found)];
}

function inputsOf(kind, text, second) {
  if (kind === "match") return lines(second).map((answer) => [text, answer]);
  if (kind === "choice") return [[text, lines(second)]];
  return TASK_FIELDS[kind].length === 1 ? [text] : [[text, second]];
}

function ratingCard({ score }) {
  return card(`Score: ${score.toFixed(2)}`, note("It is on the scale of the examples that the model learnt from."));
}

function scoresCard({ scores }) {
  const items = asItems(scores);
  return card("Scores", ranked(items, null, Math.max(...items.map(({ score }) => Math.abs(score)))));
}

function matchesCard(ratings, answers) {
  const items = ratings.map(({ score }, i) => ({ word: answers[i], score }));
  const about = note("Each answer's cosine with the question, from −1 to 1. The higher, the better it fits.");
  return card("Answers, the best first", about, ranked(bestFirst(items)));
}

function answerCard(span, text) {
  const probability = `probability ${span.probability.toFixed(3)}`;
  if (!span.text) return card("No answer", note(`The model finds none in this passage, with ${probability}.`));
  return card(span.text, note(`The likeliest answer, with ${probability}.`), passage(...marked(text, [span])));
}

function tagsCard({ tags, offsets, entities }, text) {
  if (tags.every((tag) => ENTITY_TAG.test(tag))) {
    return card(entities.length > 0 ? "Entities" : "No entities found", passage(...marked(text, entities)));
  }
  const words = offsets.map(([start, end], i) => ({ start, end, label: tags[i] }));
  return card("Tags", passage(...marked(text, words)));
}

// A model names the options by their texts, or by letters or numbers. `naming` is "text", or the first one's name.
function choiceCard({ probabilities }, options, naming) {
  const withText = ({ word, score }) => ({ word: `${word}. ${options[placeOf(word, naming)]}`, score });
  const items = asItems(probabilities);
  const sorted = bestFirst(naming === "text" ? items : items.map(withText));
  return card(sorted[0].word, note("The probability of each option"), ranked(sorted));
}

// Past the last letter, options are numbered from 1.
function placeOf(name, naming) {
  if (!/^\d+$/.test(name)) return name.charCodeAt(0) - naming.charCodeAt(0);
  return naming === "0" ? Number(name) : Number(name) - 1;
}

function labelCard({ label, labels, probabilities }) {
  const shares = ranked(bestFirst(asItems(probabilities)).slice(0, MOST_LABELS));
  if (!labels) return card(label, note("The probability of each label"), shares);
  const about = note("Each label has a probability of its own, so they need not add up to 1.");
  return card(labels.join(", ") || "No label is likely enough", about, shares);
}

function evidenceCards({ label, labels = [label], evidence = [] }) {
  return labels.flatMap((name) => {
    const own = evidence.filter((item) => item.label === name);
    if (own.length === 0) return [];
    const items = own.map(({ ngram, weight }) => ({ word: ngram, score: weight }));
    return [card(`Why ${name}`, note("How much each n-gram added to its score"), ranked(items, null, items[0].score))];
  });
}
