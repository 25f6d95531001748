// A line for each use of a word but the first: its cosine with the first, layer by layer.

import { element } from "./common.js";

const HEIGHT = 300;
const MARGIN = { left: 56, right: 62, top: 10, bottom: 40 };
const GRID_STEPS = 4;
const AXIS_STEPS_IN_ONE = 5; // the axis begins at a multiple of a fifth
const HIGHEST_AXIS_START = 0.8;
const COLORS = 5; // of the uses after the first, as style.css has them
const LINE_HEIGHT = 14;
const BASELINE = 4; // pixels from the middle of a text down to its foot
const LEAST_TICK_GAP = 22; // pixels

export function colored(use) {
  const color = use === 0 ? 0 : 1 + ((use - 1) % COLORS);
  return { class: `use-${color}` };
}

export function chart(cosines, chosenLayer, width) {
  const withFirst = cosines.map((layer) => layer[0]);
  const lowest = axisStart(withFirst.flat());
  const plot = { left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom: HEIGHT - MARGIN.bottom };
  const x = (layer) => plot.left + ((plot.right - plot.left) * layer) / Math.max(cosines.length - 1, 1);
  const y = (cosine) => plot.top + ((plot.bottom - plot.top) * (1 - cosine)) / (1 - lowest);
  const svg = element("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "Cosines by layer" });
  svg.append(...cosineAxis(plot, lowest, y), ...layerAxis(plot, cosines.length, x));

  const ends = [];
  for (let use = 1; use < withFirst[0].length; use++) {
    const points = withFirst.map((row, layer) => `${x(layer)},${y(row[use])}`).join(" ");
    svg.append(element("polyline", { ...colored(use), points }));
    svg.append(element("circle", { ...colored(use), cx: x(chosenLayer), cy: y(withFirst[chosenLayer][use]), r: 5 }));
    ends.push({ use, y: y(withFirst.at(-1)[use]) });
  }
  for (const end of spreadOut(ends, plot.bottom)) {
    svg.append(element("text", { ...colored(end.use), x: plot.right + 9, y: end.y + BASELINE }, `use ${end.use + 1}`));
  }
  return svg;
}

function cosineAxis(plot, lowest, y) {
  const turned = `translate(12, ${(plot.top + plot.bottom) / 2}) rotate(-90)`;
  const parts = [element("text", { transform: turned, "text-anchor": "middle" }, "cosine with use 1")];
  for (let step = 0; step <= GRID_STEPS; step++) {
    const level = lowest + ((1 - lowest) * step) / GRID_STEPS;
    parts.push(element("line", { x1: plot.left, x2: plot.right, y1: y(level), y2: y(level) }));
    parts.push(element("text", { x: plot.left - 6, y: y(level) + BASELINE, "text-anchor": "end" }, level.toFixed(2)));
  }
  return parts;
}

function layerAxis(plot, layers, x) {
  const centred = (place, text) => element("text", { ...place, "text-anchor": "middle" }, text);
  const parts = [centred({ x: (plot.left + plot.right) / 2, y: HEIGHT - BASELINE }, "layer (0 is the input)")];
  const stride = Math.ceil(LEAST_TICK_GAP / Math.max(x(1) - x(0), 1));
  for (let layer = 0; layer < layers; layer += stride) parts.push(centred({ x: x(layer), y: plot.bottom + 17 }, layer));
  return parts;
}

// Names that would cover each other move down, and then up again as far as the foot of the plot demands.
function spreadOut(ends, bottom) {
  const names = ends.toSorted((a, b) => a.y - b.y);
  for (let i = 1; i < names.length; i++) names[i].y = Math.max(names[i].y, names[i - 1].y + LINE_HEIGHT);
  let limit = bottom;
  for (const name of names.toReversed()) {
    name.y = Math.min(name.y, limit);
    limit = name.y - LINE_HEIGHT;
  }
  return names;
}

function axisStart(cosines) {
  const roundedDown = Math.floor(AXIS_STEPS_IN_ONE * Math.min(...cosines)) / AXIS_STEPS_IN_ONE;
  return Math.min(roundedDown, HIGHEST_AXIS_START);
}
