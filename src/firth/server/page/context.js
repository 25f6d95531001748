// How a word's vector differs between its uses, layer by layer. `cosines` is layers by uses by uses.

import { address, card, element, lines, marked, note, post } from "./common.js";

const WIDTH = 480;
const HEIGHT = 290;
const MARGIN = { left: 38, right: 10, top: 10, bottom: 38 };
const GRID_STEPS = 4;
const AXIS_STEPS_IN_ONE = 5; // the axis begins at a multiple of a fifth
const HIGHEST_AXIS_START = 0.8;
const COLORS = 5; // of the uses after the first, as style.css has them

export async function context(fields) {
  const texts = lines(fields.texts);
  if (!fields.word || texts.length === 0) return [];
  const { uses, cosines } = await post("trace", { model: fields.model, word: fields.word, texts });
  const top = cosines.length - 1;
  const value = fields.layer ?? top;
  const slider = element("input", { type: "range", min: 0, max: top, value, "aria-label": "Layer" });
  const figure = element("div");
  const table = element("table");
  const title = element("span");

  function show() {
    const layer = slider.valueAsNumber;
    title.textContent = `Cosines on layer ${layer}`;
    figure.replaceChildren(chart(cosines, layer));
    table.replaceChildren(...tableRows(texts, uses, cosines[layer]));
  }

  slider.addEventListener("input", () => {
    history.replaceState(null, "", address({ ...fields, view: "context", layer: slider.value }));
    show();
  });
  show();
  const legend = note("Each use's cosine with the first. Layer 0 is the input.");
  return [card("Layer by layer", legend, figure), card(title, slider, table)];
}

function colored(use) {
  const color = use === 0 ? 0 : 1 + ((use - 1) % COLORS);
  return { class: `use-${color}` };
}

function tableRows(texts, uses, cosines) {
  const numbers = uses.map((_, i) => element("th", colored(i), i + 1));
  const header = element("tr", {}, element("td"), ...numbers);
  const rows = uses.map((use, i) => {
    const sentence = element("td", colored(i), `${i + 1}. `, ...marked(texts[use.text], [use]));
    const cells = cosines[i].map((cosine) => element("td", { class: "number" }, cosine.toFixed(2)));
    return element("tr", {}, sentence, ...cells);
  });
  return [header, ...rows];
}

function chart(cosines, chosenLayer) {
  const withFirst = cosines.map((layer) => layer[0]);
  const lowest = axisStart(withFirst.flat());
  const plotWidth = WIDTH - MARGIN.left - MARGIN.right;
  const plotHeight = HEIGHT - MARGIN.top - MARGIN.bottom;
  const x = (layer) => MARGIN.left + (plotWidth * layer) / Math.max(cosines.length - 1, 1);
  const y = (cosine) => MARGIN.top + (plotHeight * (1 - cosine)) / (1 - lowest);
  const svg = element("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Cosines by layer" });

  for (let step = 0; step <= GRID_STEPS; step++) {
    const level = lowest + ((1 - lowest) * step) / GRID_STEPS;
    svg.append(element("line", { x1: MARGIN.left, x2: WIDTH - MARGIN.right, y1: y(level), y2: y(level) }));
    svg.append(element("text", { x: MARGIN.left - 6, y: y(level) + 4, "text-anchor": "end" }, level.toFixed(2)));
  }
  for (const layer of cosines.keys()) {
    svg.append(element("text", { x: x(layer), y: HEIGHT - MARGIN.bottom + 17, "text-anchor": "middle" }, layer));
  }
  svg.append(element("text", { x: (WIDTH + MARGIN.left) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "layer"));
  for (let use = 1; use < withFirst[0].length; use++) {
    const points = withFirst.map((row, layer) => `${x(layer)},${y(row[use])}`).join(" ");
    svg.append(element("polyline", { ...colored(use), points }));
    svg.append(element("circle", { ...colored(use), cx: x(chosenLayer), cy: y(withFirst[chosenLayer][use]), r: 5 }));
  }
  return svg;
}

function axisStart(cosines) {
  const roundedDown = Math.floor(AXIS_STEPS_IN_ONE * Math.min(...cosines)) / AXIS_STEPS_IN_ONE;
  return Math.min(roundedDown, HIGHEST_AXIS_START);
}
