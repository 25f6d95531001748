// How a word's vector differs between its uses, layer by layer. `cosines` is layers by uses by uses.

import { chart, colored } from "./chart.js";
import {
  card, caution, element, introduction, lines, listed, marked, note, paragraph, quoted, wideCard,
} from "./common.js";

const LONGEST_EXCERPT = 30; // characters, of a sentence that lacks the word
const EXAMPLES = {
  apple: ["Jobs is the CEO of Apple.", "Apple sells many phones.", "He finally ate an apple.", "An apple fell down."],
  bank: ["She paid the money into the bank.", "The bank raised its rates.", "We sat on the bank of the river."],
  苹果: ["苹果发布了新的手机。", "他吃了一个苹果。", "树上的苹果熟了。"],
};

export async function context({ fields, requests, remember }) {
  const word = fields.word.trim();
  const texts = lines(fields.texts);
  if (!word || texts.length === 0) return [opening(fields.model)];
  const { uses, cosines } = await requests.post("trace", { model: fields.model, word, texts });
  const top = cosines.length - 1;
  const value = fields.layer ?? top;
  const slider = element("input", { type: "range", min: 0, max: top, value, "aria-label": "Layer" });
  const reading = paragraph();
  const figure = element("div");
  const table = element("table");
  const title = element("span");

  function show() {
    const layer = slider.valueAsNumber;
    title.textContent = `Cosines on layer ${layer}`;
    reading.textContent = inWords(cosines[layer], layer);
    table.replaceChildren(...tableRows(cosines[layer]));
    if (figure.clientWidth > 0) figure.replaceChildren(chart(cosines, layer, figure.clientWidth));
  }

  slider.addEventListener("input", () => {
    remember({ ...fields, view: "context", layer: slider.value });
    show();
  });
  new ResizeObserver(() => requestAnimationFrame(show)).observe(figure);
  show();
  const meaning = "Each use has a vector of its own. The nearer the cosine of two is to 1, the more alike they are.";
  const axes = "Each line compares one use with use 1. The lower it falls, the more the model tells the two apart.";
  const pairs = "Every pair of uses. The slider chooses the layer.";
  return [
    ...unknownUses(word, uses),
    ...textsWithout(word, texts, uses),
    ...longerUses(word, texts, uses),
    wideCard(`${uses.length} uses of ${quoted(word)}`, note(meaning), useList(texts, uses), reading),
    card("Layer by layer", note(axes), figure),
    card(title, note(pairs), slider, element("div", { class: "scrolls", tabindex: 0 }, table)),
  ];
}

function opening(model) {
  const stateOf = (word) => ({ view: "context", model, word, texts: EXAMPLES[word].join("\n") });
  const examples = Object.fromEntries(Object.keys(EXAMPLES).map((word) => [word, stateOf(word)]));
  const about =
    "A language model gives a word a different vector in each sentence. " +
    "Write sentences that use a word in different senses, and see on which layers the model tells them apart.";
  return introduction("One word, several senses", about, examples);
}

function unknownUses(word, uses) {
  if (uses.every((use) => use.known)) return [];
  return [
    caution(
      `This model does not know ${quoted(word)}, and reads it as it reads any unknown word. ` +
        "The cosines say nothing of its meaning.",
    ),
  ];
}

function textsWithout(word, texts, uses) {
  const lacking = texts.filter((_, number) => !uses.some((use) => use.text === number));
  if (lacking.length === 0) return [];
  const excerpts = listed(lacking.map((text) => quoted(text.trim(), LONGEST_EXCERPT)));
  return [caution(`Left out, since ${quoted(word)} is not there as a whole word: ${excerpts}`)];
}

// Such a use differs from the others on every layer, whatever its sense.
function longerUses(word, texts, uses) {
  const folded = (text) => text.toLowerCase().replace(/\s+/g, " ");
  const spellings = uses.map(({ text, start, end }) => [...texts[text]].slice(start, end).join(""));
  const longer = new Set(spellings.filter((spelling) => folded(spelling) !== folded(word)));
  if (longer.size === 0) return [];
  const names = listed([...longer].map((spelling) => quoted(spelling)));
  return [caution(`Vectors are of whole words, so this compares ${names}, and not ${quoted(word)} alone.`)];
}

function useList(texts, uses) {
  const items = uses.map((use, i) => element("li", colored(i), ...marked(texts[use.text], [use])));
  return element("ol", { class: "uses" }, ...items);
}

function inWords(cosines, layer) {
  const cells = cosines.flatMap((row, first) => row.map((cosine, second) => ({ first, second, cosine })));
  const pairs = cells.filter(({ first, second }) => first < second);
  pairs.sort((a, b) => b.cosine - a.cosine);
  const place = layer === 0 ? "On layer 0, the input," : `On layer ${layer},`;
  const names = ({ first, second }) => `uses ${first + 1} and ${second + 1}`;
  const most = pairs[0];
  const least = pairs.at(-1);
  const highest = most.cosine.toFixed(2);
  const lowest = least.cosine.toFixed(2);
  if (pairs.length === 1) return `${place} the two uses have a cosine of ${highest}.`;
  if (highest === lowest) return `${place} all uses have a cosine of ${highest} with each other.`;
  return `${place} ${names(most)} are the most alike, at ${highest}, and ${names(least)} the least, at ${lowest}.`;
}

// A cell is the darker, the higher its cosine is among those of the layer.
function tableRows(cosines) {
  const lowest = Math.min(...cosines.flat());
  const heading = (use, scope) => element("th", { ...colored(use), scope }, use + 1);
  const header = element("tr", {}, element("th", {}, "Use"), ...cosines.map((_, use) => heading(use, "col")));
  const rows = cosines.map((row, use) => {
    const cells = row.map((cosine) => {
      const cell = element("td", {}, cosine.toFixed(2));
      cell.style.setProperty("--share", (cosine - lowest) / (1 - lowest || 1));
      return cell;
    });
    return element("tr", {}, heading(use, "row"), ...cells);
  });
  return [header, ...rows];
}
