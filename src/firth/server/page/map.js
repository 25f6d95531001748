// A map of words that the pointer and the keys move. It shows PCA at once, and glides to t-SNE when that is ready.

import { Camera } from "./camera.js";
import { address, counted, element, failure, link, note, paragraph, quoted, separated } from "./common.js";
import { LINE_HEIGHT, paintWords } from "./painting.js";
import { remarksOn } from "./words.js";

const WORDS_AROUND_ONE = 300;
const FREQUENT_WORDS = 1200;
const NONE = -1;
const POLL_MILLISECONDS = 700;
const GLIDE_MILLISECONDS = 1200;
const REMEMBER_MILLISECONDS = 150;
const REACH = 14; // pixels from a dot within which the pointer means it
const LEAST_DRAG = 5; // pixels; a shorter one is a click
const WHEEL_PIXELS = 400; // of scrolling, to zoom by a factor of e
const WHEEL_LINES = 15;
const KEY_STEP = 40;
const KEY_SHIFTS = {
  ArrowLeft: { x: KEY_STEP, y: 0 },
  ArrowRight: { x: -KEY_STEP, y: 0 },
  ArrowUp: { x: 0, y: KEY_STEP },
  ArrowDown: { x: 0, y: -KEY_STEP },
};
const KEY_ZOOM = 1.4;
const KEY_ZOOMS = { "+": KEY_ZOOM, "=": KEY_ZOOM, "-": 1 / KEY_ZOOM };
const HELP =
  "Move by dragging or with the arrow keys. Zoom with the wheel, a pinch, or + and −; 0 resets. " +
  "For a word's own map, click it, or move it to the middle and press Enter.";
const LAYOUTS = {
  pca: "PCA shows the two directions in which the vectors differ most.",
  tsne: "t-SNE puts words with similar vectors together. Long distances mean little.",
};

const placeOf = (event) => ({ x: event.offsetX, y: event.offsetY });
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const between = (from, to, share) => from.map((value, axis) => value + share * (to[axis] - value));
const eased = (share) => share * share * (3 - 2 * share);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function map({ fields, models, requests, form, namesModel, remember }) {
  const word = fields.word.trim();
  let remarks = [];
  form.removeAttribute("data-lacks-word");
  if (word) {
    const lookUp = async ({ name }) => ({ model: name, ...(await requests.get("lookup", { model: name, word })) });
    const lookups = await Promise.all(models.map(lookUp));
    const inVocabulary = lookups.filter(({ source }) => source === "vocabulary");
    if (!namesModel) {
      fields.model = (inVocabulary[0] ?? lookups.find(({ source }) => source) ?? lookups[0]).model;
      form.elements.model.value = fields.model;
    }
    const found = lookups.find(({ model }) => model === fields.model);
    remarks = remarksOn(word, found, (other) => stateWith(fields, { word: other }));
    form.toggleAttribute("data-lacks-word", !found.source); // the link back to the map then names no model
    if (!found.source) return [...remarks, ...otherModels(fields, inVocabulary)];
  }
  const query = { model: fields.model, word, size: word ? WORDS_AROUND_ONE : FREQUENT_WORDS, layout: fields.layout };
  const view = new MapView(fields, await requests.get("map", query), requests.signal, remember);
  view.listen();
  view.awaitLayout(() => requests.get("map", query)).catch((error) => {
    if (!requests.signal.aborted) view.status.after(failure(error.message));
  });
  const help = note(`${LAYOUTS[fields.layout]} ${HELP}`);
  return [...remarks, element("article", { class: "wide" }, view.status, view.canvas, help)];
}

function stateWith({ model, word, layout }, changes) {
  return { view: "map", model, word, layout, ...changes };
}

function otherModels(fields, lookups) {
  if (lookups.length === 0) return [];
  const links = lookups.map(({ model }) => link(model, stateWith(fields, { model })));
  return [paragraph(`${quoted(fields.word.trim())} is in `, ...separated(links, ", "), ".")];
}

class MapView {
  hovered = NONE;
  labels = [];
  pointers = new Map(); // the place of each finger or button that is down
  dragged = 0;
  rememberTimer = 0;
  hasMoved = false;

  // `found` is the server's answer, and `signal` tells when another view has taken over.
  constructor(fields, found, signal, remember) {
    this.fields = fields;
    this.found = found;
    this.signal = signal;
    this.remember = remember;
    this.status = note("");
    this.canvas = element("canvas", { tabindex: 0, role: "application", "aria-label": `A map of words. ${HELP}` });
    this.camera = new Camera(this.canvas, fields.camera);
  }

  listen() {
    const { canvas, signal } = this;
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.onPointerDown(event));
    canvas.addEventListener("pointermove", (event) => this.onPointerMove(event));
    canvas.addEventListener("lostpointercapture", (event) => this.pointers.delete(event.pointerId));
    canvas.addEventListener("click", (event) => this.onClick(event));
    canvas.addEventListener("keydown", (event) => this.onKey(event));
    const paint = () => this.paint();
    addEventListener("repaint", paint, { signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint, { signal });
    new ResizeObserver(paint).observe(canvas);
  }

  async awaitLayout(ask) {
    while (this.found.layout !== this.fields.layout) {
      await pause(POLL_MILLISECONDS);
      if (this.signal.aborted) return;
      const next = await ask();
      if (next.layout === this.fields.layout) await this.glideTo(next);
    }
  }

  // The map's own word stays in its place. Once the reader has moved the map, the word in the middle does.
  async glideTo(next) {
    const from = this.found.points;
    const anchor = this.hasMoved ? this.nearestWord(this.camera.middle, Infinity) : NONE;
    const duration = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : GLIDE_MILLISECONDS;
    const start = performance.now();
    let share = 0;
    while (share < 1 && !this.signal.aborted) {
      await new Promise(requestAnimationFrame);
      share = Math.min((performance.now() - start) / duration, 1);
      const points = from.map((point, i) => between(point, next.points[i], eased(share)));
      if (anchor !== NONE) this.camera.follow(this.found.points[anchor], points[anchor]);
      this.found = { ...this.found, points };
      this.paint();
    }
    this.found = next;
    if (this.hasMoved) this.afterMove();
    else this.paint();
  }

  paint() {
    const { words, points, layout } = this.found;
    const hasQuery = this.fields.word.trim() !== "";
    if (hasQuery) this.camera.fit(points); // centred on one word, they may fill little of their square
    const placed = this.camera.placesOf(points).map((place, index) => ({
      ...place,
      index,
      text: words[index],
      isQuery: hasQuery && index === 0,
      isHovered: index === this.hovered,
    }));
    this.labels = paintWords(this.canvas, placed);
    const about = `${this.layoutName()}: ${counted(words.length, "word")}`;
    if (this.status.textContent !== about) this.status.textContent = about; // or a screen reader would repeat it
    // Tests cannot read a canvas.
    const central = words[this.nearestWord(this.camera.middle, 1)] ?? "";
    const hovered = words[this.hovered] ?? "";
    Object.assign(this.canvas.dataset, { layout, labels: this.labels.length, hovered, central });
  }

  layoutName() {
    if (this.found.layout === "tsne") return "t-SNE";
    return this.fields.layout === "tsne" ? "PCA, until t-SNE is ready" : "PCA";
  }

  nearestWord(place, reach) {
    const distances = this.camera.placesOf(this.found.points).map((other) => distance(place, other));
    const least = Math.min(...distances);
    return least < reach ? distances.indexOf(least) : NONE;
  }

  // A label stands above its dot, and counts before the dots that it covers.
  hover(place) {
    const label = this.labels.find(
      ({ x, y, halfWidth }) => Math.abs(x - place.x) < halfWidth && y > place.y && y < place.y + LINE_HEIGHT,
    );
    this.hovered = label ? label.index : this.nearestWord(place, REACH);
    this.paint();
  }

  openHovered() {
    if (this.hovered === NONE) return;
    location.hash = address(stateWith(this.fields, { word: this.found.words[this.hovered] }));
  }

  // The address follows once the camera rests, since browsers limit how often it may change.
  afterMove() {
    this.hasMoved = true;
    this.paint();
    clearTimeout(this.rememberTimer);
    const state = { ...this.fields, view: "map", camera: this.camera.toString() };
    this.rememberTimer = setTimeout(() => this.remember(state), REMEMBER_MILLISECONDS);
  }

  onWheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? WHEEL_PIXELS : WHEEL_LINES;
    this.camera.zoomBy(Math.exp(-event.deltaY / unit), placeOf(event));
    this.afterMove();
  }

  onPointerDown(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, placeOf(event));
    this.dragged = 0;
  }

  onPointerMove(event) {
    const from = this.pointers.get(event.pointerId);
    const to = placeOf(event);
    if (!from) {
      this.hover(to);
      return;
    }
    const otherFinger = [...this.pointers.values()].find((place) => place !== from);
    this.pointers.set(event.pointerId, to);
    this.dragged += distance(from, to);
    if (otherFinger) {
      const gap = (place) => distance(place, otherFinger) || 1;
      this.camera.zoomBy(gap(to) / gap(from), otherFinger);
    } else {
      this.camera.pan({ x: to.x - from.x, y: to.y - from.y });
    }
    this.afterMove();
  }

  onClick(event) {
    this.hover(placeOf(event));
    if (this.dragged < LEAST_DRAG) this.openHovered();
  }

  onKey(event) {
    if (event.key === "Enter") {
      if (this.hovered === NONE) this.hovered = this.nearestWord(this.camera.middle, Infinity);
      this.openHovered();
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in KEY_SHIFTS) this.camera.pan(KEY_SHIFTS[event.key]);
    else if (event.key in KEY_ZOOMS) this.camera.zoomBy(KEY_ZOOMS[event.key]);
    else if (event.key === "0") this.camera.reset();
    else return;
    event.preventDefault();
    this.hovered = this.nearestWord(this.camera.middle, Infinity);
    this.afterMove();
  }
}
