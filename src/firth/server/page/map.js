// A map of words that the pointer and the keys move. It shows PCA at once, and t-SNE when the server has that.

import { Camera } from "./camera.js";
import { address, element, failure, get, note } from "./common.js";
import { LINE_HEIGHT, paintWords } from "./painting.js";

const WORDS_AROUND_ONE = 300;
const FREQUENT_WORDS = 1200;
const NONE = -1;
const POLL_MILLISECONDS = 700;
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
  "Drag or use the arrows to move; wheel, pinch, + and − zoom; 0 resets. Click a word, or centre it and press Enter.";

const placeOf = (event) => ({ x: event.offsetX, y: event.offsetY });
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export async function map(fields, models, signal) {
  const word = fields.word.trim();
  const query = { model: fields.model, word, size: word ? WORDS_AROUND_ONE : FREQUENT_WORDS };
  const view = new MapView(fields, await get("map", query), signal);
  view.listen();
  view.awaitLayout(query).catch((error) => view.status.after(failure(error)));
  return [element("article", {}, view.status, view.canvas)];
}

class MapView {
  hovered = NONE;
  labels = [];
  pointers = new Map(); // the place of each finger or button that is down
  dragged = 0;
  rememberTimer = 0;

  // `found` is the server's answer, and `signal` tells when another view has taken over.
  constructor(fields, found, signal) {
    this.fields = fields;
    this.found = found;
    this.signal = signal;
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

  async awaitLayout(query) {
    const layout = this.fields.layout;
    while (!this.signal.aborted && this.found.layout !== layout) {
      const next = await get("map", { ...query, layout });
      if (next.layout === layout) this.found = next;
      else await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
    this.paint();
  }

  paint() {
    const { words, points, layout } = this.found;
    const hasQuery = this.fields.word.trim() !== "";
    const placed = this.camera.placesOf(points).map((place, index) => ({
      ...place,
      index,
      text: words[index],
      isQuery: hasQuery && index === 0,
      isHovered: index === this.hovered,
    }));
    this.labels = paintWords(this.canvas, placed);
    const about = `${this.layoutName()}: ${words.length.toLocaleString("en")} words. ${HELP}`;
    if (this.status.textContent !== about) this.status.textContent = about; // or a screen reader would repeat it
    // Tests cannot read a canvas.
    Object.assign(this.canvas.dataset, { layout, labels: this.labels.length, hovered: words[this.hovered] ?? "" });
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
    const { model, layout } = this.fields;
    location.hash = address({ view: "map", model, word: this.found.words[this.hovered], layout });
  }

  // The address follows once the camera rests, since browsers limit how often it may change.
  afterMove() {
    this.paint();
    clearTimeout(this.rememberTimer);
    this.rememberTimer = setTimeout(() => {
      if (this.signal.aborted) return;
      history.replaceState(null, "", address({ ...this.fields, view: "map", camera: this.camera.toString() }));
    }, REMEMBER_MILLISECONDS);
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
    if (event.key === "Enter") this.openHovered();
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
