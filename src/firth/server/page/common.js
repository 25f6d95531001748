// Requests, and elements. A user's text only ever becomes a text node.

const SVG_TAGS = ["svg", "line", "polyline", "circle", "text"];
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export async function get(route, query = {}) {
  return answer(await fetch(`api/${route}?${new URLSearchParams(query)}`));
}

export async function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  return answer(await fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body) }));
}

async function answer(response) {
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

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
export const note = (text) => element("p", { class: "note" }, text);
export const failure = (error) => element("p", { class: "error", role: "alert" }, error.message);
export const card = (title, ...children) => element("article", {}, element("h2", {}, title), ...children);
export const lines = (text) => text.split("\n").filter((line) => line.trim());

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
