// Neighbours and analogies, with every model side by side; and what to say of a word outside a vocabulary.

import {
  address, card, caution, counted, failure, introduction, link, note, paragraph, quoted, ranked, separated,
} from "./common.js";
import { ServerUnreachable } from "./requests.js";

const NEIGHBORS = 15;
const SUGGESTIONS = 24;
const LAST_SUGGESTED_RANK = 400; // the most frequent words of all have dull neighbours
const MADE_FROM = { "n-grams": "character n-grams", pieces: "word pieces" };
const ANALOGIES = {
  "man, king, woman": { view: "analogy", a: "man", b: "king", c: "woman" },
  "france, paris, italy": { view: "analogy", a: "france", b: "paris", c: "italy" },
  "中国、北京、日本": { view: "analogy", a: "中国", b: "北京", c: "日本" },
};
const ABOUT_ANALOGIES =
  "Man is to king as woman is to what? Each model takes the step from A's vector to B's, " +
  "makes the same step from C's, and lists the words nearest to where it ends.";

const toNeighbors = (word) => address({ view: "neighbors", word });

export async function neighbors({ fields, models, requests }) {
  const word = fields.word.trim();
  if (!word) return sideBySide(models, (model) => wordsToTry(model, requests));
  const cards = await sideBySide(models, async (model) => {
    const found = await requests.get("lookup", { model, word });
    const remarks = remarksOn(word, found, (other) => ({ view: "neighbors", word: other }));
    if (!found.source) return remarks;
    return [...remarks, ranked(await requests.get("neighbors", { model, word, k: NEIGHBORS }), toNeighbors)];
  });
  return withKey(cards, "Each number is the cosine of two words' vectors: 1 is the same direction, and 0 unrelated.");
}

export async function analogy({ fields, models, requests }) {
  const words = { a: fields.a.trim(), b: fields.b.trim(), c: fields.c.trim() };
  if (Object.values(words).includes("")) return [introduction("Arithmetic on words", ABOUT_ANALOGIES, ANALOGIES)];
  const cards = await sideBySide(models, async (model) => {
    const lookups = Object.entries(words).map(async ([name, word]) => {
      const found = await requests.get("lookup", { model, word });
      const remarks = remarksOn(word, found, (other) => ({ view: "analogy", ...words, [name]: other }));
      return { remarks, hasVector: Boolean(found.source) };
    });
    const checked = await Promise.all(lookups);
    const remarks = checked.flatMap((one) => one.remarks);
    if (!checked.every((one) => one.hasVector)) return remarks;
    return [...remarks, ranked(await requests.get("analogy", { model, ...words }), toNeighbors)];
  });
  return withKey(cards, `Each number is a word's cosine with ${words.b} − ${words.a} + ${words.c}.`);
}

function withKey(cards, key) {
  return cards.some((one) => one.querySelector(".number")) ? [note(key), ...cards] : cards;
}

// `found` is the answer of /lookup. `stateWith` gives the state in which a suggested word takes this one's place.
export function remarksOn(word, found, stateWith) {
  if (found.source === "vocabulary") return [];
  if (found.stop_word) return [failure(`${quoted(word)} is a stop word of this model, so it has no vector.`)];
  const links = found.suggestions.map((other) => link(other, stateWith(other)));
  const offer = links.length > 0 ? [" Did you mean ", ...separated(links, ", "), "?"] : [];
  const absence = `${quoted(word)} is not in this model's vocabulary.`;
  if (!found.source) return [failure(absence, ...offer)];
  return [caution(`${absence} Its vector is a guess from its ${MADE_FROM[found.source]}.`, ...offer)];
}

function sideBySide(models, contentOf) {
  const cards = models.map(async (model) => {
    const about = note(`${model.method} · ${counted(model.words, "word")} · dim\u00a0${model.dim}`);
    const content = await contentOf(model.name).catch((error) => {
      if (error instanceof ServerUnreachable) throw error;
      return [failure(error.message)];
    });
    return card(model.name, about, ...content);
  });
  return Promise.all(cards);
}

async function wordsToTry(model, requests) {
  const frequent = await requests.get("complete", { model, k: LAST_SUGGESTED_RANK });
  const links = frequent.slice(-SUGGESTIONS).map((word) => link(word, { view: "neighbors", word }));
  return [paragraph("Try ", ...separated(links, " · "))];
}
