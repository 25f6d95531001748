// What is wrong with a field, in a sentence that names it as the reader sees it.

import { grouped, lines, quoted } from "./common.js";

const MOST_CHARACTERS = 500_000; // an address holds the whole form, and browsers refuse a much longer one

export class FieldFault extends Error {
  constructor(field, complaint) {
    super(`The field ${quoted(nameOf(field))} ${complaint}`);
    this.field = field;
  }
}

export const textFields = (form) => [...form.querySelectorAll("label:not([hidden]) > :is(input, textarea)")];

const nameOf = (field) => field.closest("label").firstChild.textContent.split(",")[0].trim();
const characterCount = (field) => [...field.value].length;

// An empty field is the browser's to refuse. `data-most` is a limit in characters, and `data-least-lines` one in lines.
export function faultIn(form, values) {
  for (const field of textFields(form)) {
    const value = values[field.name];
    const { most = MOST_CHARACTERS, leastLines = 0 } = field.dataset;
    const characters = [...value].length;
    if (!value) continue;
    if (field.required && !value.trim()) return new FieldFault(field, "holds only spaces. Type something into it.");
    if (characters > most) return tooLong(field, field.dataset.most);
    if (lines(value).length < leastLines) return new FieldFault(field, `needs at least ${leastLines} lines.`);
  }
  return null;
}

// The server names the limit. It is the longest field that has to give way.
export function faultOfExcess(form, { limit, unit }) {
  const fields = textFields(form);
  if (unit === "texts") {
    const field = fields.at(-1);
    const count = grouped(lines(field.value).length);
    return new FieldFault(field, `has ${count} lines, and takes up to ${grouped(limit)}. Leave some out.`);
  }
  const [longest] = fields.sort((a, b) => characterCount(b) - characterCount(a));
  return tooLong(longest, unit === "characters" && characterCount(longest) > limit ? limit : undefined);
}

function tooLong(field, limit) {
  const excess = limit ? `and takes up to ${grouped(Number(limit))}` : "which is more than the server takes at once";
  return new FieldFault(field, `has ${grouped(characterCount(field))} characters, ${excess}. Shorten it.`);
}
