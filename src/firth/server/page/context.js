// How a word's vector differs between its uses, layer by layer. `cosines` is layers by uses by uses.

import { chart, colored } from "./chart.js";
import {
  address, card, caution, element, lines, link, listed, marked, note, paragraph, quoted, separated, wideCard,
} from "./common.js";

const LONGEST_EXCERPT = 30; // characters, of a sentence that lacks the word
const EXAMPLES = {
  apple: ["Jobs is the CEO of Apple.", "Apple sells many phones.", "He finally ate an apple.", "An apple fell down."],
  bank: ["She paid the money into the bank.", "The bank raised its rates.", "We sat on the bank of the river."],
  苹果: ["苹果发布了新的手机。", "他吃了一个苹果。", "树上的苹果熟了。"],
};

export async function context({ fields, requests }) {
  const word = fields.word.trim();
  const texts = lines(fields.texts);
  if (!word || texts.length === 0) return [introduction(fields.model)];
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
    history.replaceState(null, "", address({ ...fields, view: "context", layer: slider.value }));
    show();
  });
  new ResizeObserver(() => requestAnimationFrame(show)).observe(figure);
  show();
  const meaning = "Each use gets a vector from its sentence. A cosine of 1 means that two are the same.";
  const axes = "A line falls where the model tells its use from use 1.";
  return [
    ...unknownUses(word, uses),
    ...textsWithout(word, texts, uses),
    wideCard(`${uses.length} uses of ${quoted(word)}`, note(meaning), useList(texts, uses), reading),
    card("Layer by layer", note(axes), figure),
    card(title, slider, element("div", { class: "scrolls", tabindex: 0 }, table)),
  ];
}

function introduction(model) {
  const examples = Object.entries(EXAMPLES).map(([word, texts]) =>
    link(word, { view: "context", model, word, texts: texts.join("\n") }),
  );
  const about =
    "A language model gives a word another vector in each sentence. " +
    "Write sentences that use a word in different senses, and see on which layers the model tells them apart.";
  const offer = paragraph("Start from an example: ", ...separated(examples, " · "));
  return wideCard("One word, several senses", paragraph(about), offer);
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
  return [caution(`Left out, since ${quoted(word)} does not stand there as a word: ${excerpts}`)];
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
