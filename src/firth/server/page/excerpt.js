// A passage that a search has found, with the query's words marked. Of a long one, two sentences show at first.

import { element, passage } from "./common.js";

const LONGEST_WHOLE = 240; // characters
const ENDING = /(?<=\p{L}{3})(ing|ed|es|e|['’]s|(?<!s)s)$/u; // after three letters or more
const CHINESE_WORD = /^\p{Script=Han}{2,}$/u;
const COMMON_WORDS = new Set(
  `a an and are as at be by can did do does for from has have how in is it not of on or that the this to was were what
  when where which who why with 的 了 是 在 有 和 吗 什么 哪些 哪里 怎么 如何`.split(/\s+/),
);

const wordSplitter = new Intl.Segmenter(undefined, { granularity: "word" });
const sentenceSplitter = new Intl.Segmenter(undefined, { granularity: "sentence" });

// Near enough to the server's stems to guide the eye. The ranking does not depend on it.
const stemOf = (word) => word.toLowerCase().replace(ENDING, "");

export function stemsToMark(query) {
  const words = [...wordSplitter.segment(query)].filter((part) => part.isWordLike).map((part) => part.segment);
  const telling = words.filter((word) => !COMMON_WORDS.has(word.toLowerCase()));
  return new Set((telling.length > 0 ? telling : words).map(stemOf));
}

export function excerpt(text, stems) {
  const sentences = [...sentenceSplitter.segment(text)].map(({ segment }) => markedSentence(segment, stems));
  const whole = () => sentences.map(({ node }) => node);
  if (text.length <= LONGEST_WHOLE || sentences.length <= 2) return [passage(...whole())];

  const body = passage(...shortened(sentences));
  const button = element("button", { type: "button", "aria-expanded": false }, "Whole passage");
  button.addEventListener("click", () => {
    const opens = button.ariaExpanded === "false";
    button.ariaExpanded = opens;
    body.replaceChildren(...(opens ? whole() : shortened(sentences)));
  });
  return [body, button];
}

// The first sentence, which is often a title, and the later one with the most of the query's words.
function shortened([first, ...later]) {
  const most = Math.max(...later.map(({ matches }) => matches));
  const best = later.findIndex(({ matches }) => matches === most);
  return [first.node, best > 0 ? "… " : "", later[best].node, best < later.length - 1 ? "…" : ""];
}

function markedSentence(sentence, stems) {
  const node = element("span");
  const found = new Set();
  for (const { segment } of wordSplitter.segment(sentence)) {
    const stem = matchingStem(segment, stems);
    if (stem) found.add(stem);
    node.append(stem ? element("mark", {}, segment) : segment);
  }
  node.normalize();
  return { node, matches: found.size };
}

// 北京 finds 北京大学.
function matchingStem(word, stems) {
  if (stems.has(stemOf(word))) return stemOf(word);
  return CHINESE_WORD.test(word) ? [...stems].find((stem) => stem.length > 1 && word.includes(stem)) : undefined;
}
