// How a word's vector differs between its uses, layer by layer.

import { address, card, element, lines, marked, note, post } from "./common.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, EDGE] = [480, 290, 38, 38, 10];
const colored = (use) => ({ class: `use-${use ? 1 + ((use - 1) % 5) : 0}` });

export async function context(fields) {
  const texts = lines(fields.texts);
  if (!fields.word || !texts.length) return [];
  const { uses, cosines } = await post("trace", { model: fields.model, word: fields.word, texts });
  const top = cosines.length - 1;
  const slider = element("input", { type: "range", min: 0, max: top, value: fields.layer ?? top, "aria-label": "Layer" });
  const [drawn, table, title] = [element("div"), element("table"), element("span")];

  function show() {
    const layer = slider.valueAsNumber;
    title.textContent = `Cosines on layer ${layer}`;
    drawn.replaceChildren(chart(cosines, layer));
    const rows = uses.map((use, i) => {
      const sentence = element("td", colored(i), `${i + 1}. `, ...marked(texts[use.text], [use]));
      return element("tr", {}, sentence, ...cosines[layer][i].map((value) => element("td", { class: "number" }, value.toFixed(2))));
    });
    table.replaceChildren(element("tr", {}, element("td"), ...uses.map((_, i) => element("th", colored(i), i + 1))), ...rows);
  }

  slider.addEventListener("input", () => {
    history.replaceState(null, "", address({ ...fields, view: "context", layer: slider.value }));
    show();
  });
  show();
  return [card("Layer by layer", note("Each use's cosine with the first. Layer 0 is the input."), drawn), card(title, slider, table)];
}

function chart(cosines, chosen) {
  const lowest = Math.min(Math.floor(5 * Math.min(...cosines.flatMap((layer) => layer[0]))) / 5, 0.8);
  const x = (layer) => LEFT + ((WIDTH - LEFT - EDGE) * layer) / Math.max(cosines.length - 1, 1);
  const y = (value) => EDGE + ((HEIGHT - BOTTOM - EDGE) * (1 - value)) / (1 - lowest);
  const levels = [0, 1, 2, 3, 4].map((step) => lowest + ((1 - lowest) * step) / 4);
  const paths = cosines[0].slice(1).flatMap((_, i) => [
    element("polyline", { ...colored(i + 1), points: cosines.map((layer, n) => [x(n), y(layer[0][i + 1])]).join(" ") }),
    element("circle", { ...colored(i + 1), cx: x(chosen), cy: y(cosines[chosen][0][i + 1]), r: 5 }),
  ]);
  return element(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Cosines by layer" },
    ...levels.map((level) => element("line", { x1: LEFT, x2: WIDTH - EDGE, y1: y(level), y2: y(level) })),
    ...levels.map((level) => element("text", { x: LEFT - 6, y: y(level) + 4, "text-anchor": "end" }, level.toFixed(2))),
    ...cosines.map((_, n) => element("text", { x: x(n), y: HEIGHT - BOTTOM + 17, "text-anchor": "middle" }, n)),
    element("text", { x: (WIDTH + LEFT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "layer"),
    ...paths,
  );
}
