// The best documents of a collection for a query.

import { element, grouped, link, note, passage, quoted, wideCard } from "./common.js";

const PAGE = 10;
const MOST_HITS = 100;
const SHORT_WORD = /^(\p{Ll}{1,3}|\p{Script=Han})$/u; // mostly `the`, `of` and 的, whose marks would be noise
const SCORES = {
  hybrid: "The score joins how well a document's words match (BM25) and how near its vector lies (the cosine).",
  words: "The score is BM25's: it grows with the query's words in a document, and most with the rare ones.",
  vectors: "The score is the cosine of the query's vector and the document's, so they need share no word.",
};
const WHY_NONE = {
  hybrid: "No document has a word of the query, and the model knows none of them.",
  words: "No document has a word of the query. Ranking by vectors may find some all the same.",
  vectors: "The model knows no word of the query.",
};

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export async function search({ fields, models, requests }) {
  const { model, query, mode } = fields;
  const size = `${grouped(models.find(({ name }) => name === model).documents)} documents`;
  if (!query) return [note(`Ask a question, or type some words, to search ${size}.`)];
  const k = hitCount(fields.k);
  const hits = await requests.post("search", { model, query, k, mode });
  if (hits.length === 0) return [wideCard(`Nothing found for ${quoted(query)}`, note(WHY_NONE[mode]))];
  const wanted = markedWords(query);
  const items = hits.map((hit) => hitItem(hit, wanted));
  if (k > PAGE) items[Math.min(k - PAGE, items.length - 1)].dataset.resumes = ""; // the focus goes on from `More`
  const mayHaveMore = hits.length === k && k < MOST_HITS;
  const more = mayHaveMore ? [element("p", {}, link("More", { ...fields, view: "search", k: k + PAGE }))] : [];
  const list = element("ol", { class: "hits" }, ...items);
  return [wideCard(`The best ${hits.length} of ${size}`, note(SCORES[mode]), list, ...more)];
}

// The address may hold anything.
function hitCount(asked) {
  return Math.min(Math.max(Number.parseInt(asked) || PAGE, PAGE), MOST_HITS);
}

function markedWords(query) {
  const words = [...segmenter.segment(query)].filter((part) => part.isWordLike).map((part) => part.segment);
  const telling = words.filter((word) => !SHORT_WORD.test(word));
  return new Set((telling.length > 0 ? telling : words).map((word) => word.toLowerCase()));
}

function hitItem({ id, score, text }, wanted) {
  const head = element("div", {}, element("b", {}, id), element("span", { class: "number" }, score.toFixed(3)));
  const body = passage();
  for (const { segment } of segmenter.segment(text)) {
    body.append(wanted.has(segment.toLowerCase()) ? element("mark", {}, segment) : segment);
  }
  body.normalize();
  return element("li", { tabindex: -1 }, head, body);
}
