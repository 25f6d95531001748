// Requests, and elements. A user's text only ever becomes a text node.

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
  const isDrawn = ["svg", "line", "polyline", "circle", "text"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const address = (state) => `#${new URLSearchParams(state)}`;
export const note = (text) => element("p", { class: "note" }, text);
export const failure = (error) => element("p", { class: "error", role: "alert" }, error.message);
export const card = (title, ...children) => element("article", {}, element("h2", {}, title), ...children);
export const lines = (text) => text.split("\n").filter((line) => line.trim());

export function ranked(items, linkOf) {
  const rows = items.map(({ word, score }) => {
    const name = linkOf ? element("a", { href: linkOf(word) }, word) : element("span", {}, word);
    const row = element("li", {}, name, element("span", { class: "number" }, score.toFixed(3)));
    row.style.setProperty("--share", `${Math.max(100 * score, 0)}%`);
    return row;
  });
  return element("ol", { class: "ranked" }, ...rows);
}

// The server counts characters, and JavaScript's own slices count UTF-16 units.
export function marked(text, spans) {
  const characters = [...text];
  const between = (start, end) => characters.slice(start, end).join("");
  const parts = spans.flatMap(({ start, end, label }, i) => [
    between(spans[i - 1]?.end ?? 0, start),
    element("mark", {}, between(start, end), ...(label ? [element("small", {}, label)] : [])),
  ]);
  return [...parts, between(spans.at(-1)?.end ?? 0)];
}
