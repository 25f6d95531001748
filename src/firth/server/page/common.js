// Elements. A user's text only ever becomes a text node.

const SVG_TAGS = ["svg", "line", "polyline", "circle", "text"];
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const LONGEST_QUOTE = 60;

export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.includes(tag) ? document.createElementNS(SVG_NAMESPACE, tag) : document.createElement(tag);
  setAttributes(node, attributes);
  node.append(...children);
  return node;
}

export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}

export const address = (state) => `#${new URLSearchParams(state)}`;
export const link = (text, state) => element("a", { href: address(state) }, text);
export const paragraph = (...children) => element("p", {}, ...children);
export const note = (...children) => element("p", { class: "note" }, ...children);
export const caution = (...children) => element("p", { class: "caution" }, ...children);
export const failure = (...children) => element("p", { class: "error", role: "alert" }, ...children);
export const card = (title, ...children) => element("article", {}, element("h2", {}, title), ...children);
export const lines = (text) => text.split("\n").filter((line) => line.trim());
export const grouped = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const listed = (items) => new Intl.ListFormat("en-GB").format(items.map(String));
export const separated = (nodes, separator) => nodes.flatMap((node, i) => (i > 0 ? [separator, node] : [node]));

export function wideCard(title, ...children) {
  return element("article", { class: "wide" }, element("h2", {}, title), ...children);
}

// What a view is for. `examples` has the state that each link leads to, by the link's text.
export function introduction(title, about, examples = {}) {
  const links = Object.entries(examples).map(([text, state]) => link(text, state));
  const offer = links.length > 0 ? [paragraph("Start from an example: ", ...separated(links, " · "))] : [];
  return wideCard(title, paragraph(about), ...offer);
}

export function quoted(text, longest = LONGEST_QUOTE) {
  const characters = [...text];
  return characters.length > longest ? `“${characters.slice(0, longest).join("")}…”` : `“${text}”`;
}

// Words with their scores as bars. With `linkOf`, each word is a link. A score of `full` fills its bar.
export function ranked(items, linkOf, full = 1) {
  const rows = items.map(({ word, score }) => {
    const name = linkOf ? element("a", { href: linkOf(word) }, word) : element("span", {}, word);
    const row = element("li", {}, name, element("span", { class: "number" }, score.toFixed(3)));
    row.style.setProperty("--share", `${Math.max((100 * score) / full, 0)}%`);
    return row;
  });
  return element("ol", { class: "ranked" }, ...rows);
}

// The nodes of a text in which the spans are marked.
export function marked(text, spans) {
  const characters = [...text]; // the server counts characters, and a string's own slices count UTF-16 units
  const between = (start, end) => characters.slice(start, end).join("");
  const parts = [];
  let position = 0;
  for (const { start, end, label } of spans) {
    const mark = element("mark", {}, between(start, end));
    if (label) mark.append(element("small", {}, label));
    parts.push(between(position, start), mark);
    position = end;
  }
  parts.push(between(position));
  return parts;
}

// A user's text as it was typed, with its line breaks.
export const passage = (...children) => element("p", { class: "passage" }, ...children);
