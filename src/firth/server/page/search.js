// The best documents of a collection for a query.

import { caution, counted, element, introduction, link, note, quoted, wideCard } from "./common.js";
import { excerpt, stemsToMark } from "./excerpt.js";

const PAGE = 10;
const MOST_HITS = 100;
const SCORES = {
  hybrid:
    "The score joins how well a document's words match (BM25) and how near its vector lies (the cosine). " +
    "It compares only the results of this search.",
  words: "The score is BM25's: it grows with the query's words in a document, and most with the rare ones.",
  vectors: "The score is the cosine of the query's vector and the document's, so they need share no word.",
};
const WHY_NONE = {
  hybrid: "No document has a word of the query, and the model knows none of them.",
  words: "No document has a word of the query. Ranking by vectors may find some all the same.",
  vectors: "The model knows no word of the query.",
};
const ONLY_NEAREST = "No document has a word of the query. These have the nearest vectors, but may be unrelated.";
const ABOUT = "Ask a question, or type some words. Documents are found by their words and by their meaning.";

export async function search({ fields, models, requests }) {
  const { model, query, mode } = fields;
  const size = counted(models.find(({ name }) => name === model).documents, "document");
  if (!query) return [introduction(`Search ${size}`, ABOUT)];
  const k = hitCount(fields.k);
  const hits = await requests.post("search", { model, query, k, mode });
  if (hits.length === 0) return [wideCard(`Nothing found for ${quoted(query)}`, note(WHY_NONE[mode]))];
  const remarks = await withoutWords(model, query, mode, requests);
  const stems = stemsToMark(query);
  const items = hits.map((hit) => hitItem(hit, stems));
  if (k > PAGE) items[Math.min(k - PAGE, items.length - 1)].dataset.resumes = ""; // the focus goes on from `More`
  const mayHaveMore = hits.length === k && k < MOST_HITS;
  const more = mayHaveMore ? [element("p", {}, link("More", { ...fields, view: "search", k: k + PAGE }))] : [];
  const list = element("ol", { class: "hits" }, ...items);
  return [...remarks, wideCard(`The best ${hits.length} of ${size}`, note(SCORES[mode]), list, ...more)];
}

// The address may hold anything.
function hitCount(asked) {
  return Math.min(Math.max(Number.parseInt(asked) || PAGE, PAGE), MOST_HITS);
}

// Some vector is always the nearest, even to nonsense, and its score does not show that.
async function withoutWords(model, query, mode, requests) {
  if (mode === "words") return [];
  const byWords = await requests.post("search", { model, query, k: 1, mode: "words" });
  return byWords.length > 0 ? [] : [caution(ONLY_NEAREST)];
}

function hitItem({ id, score, text }, stems) {
  const head = element("div", {}, element("b", {}, id), element("span", { class: "number" }, score.toFixed(3)));
  return element("li", { tabindex: -1 }, head, ...excerpt(text, stems));
}
