// A map on a canvas. Labels are placed by rank, and one that would cover another waits for a closer zoom.

import { address, element, failure, get, note } from "./common.js";

const [MARGIN, LINE, REACH, MOST_ZOOM] = [36, 17, 14, 200];
const HELP = "Drag or use the arrows to move; wheel, pinch, + and − zoom; 0 resets. Click a word, or centre it and press Enter.";

export async function map(fields, models, signal) {
  const word = fields.word.trim();
  const query = { model: fields.model, word, size: word ? 300 : 1200 };
  let found = await get("map", query);
  const canvas = element("canvas", { tabindex: 0, role: "application", "aria-label": `A map of words. ${HELP}` });
  const status = note("");
  const [x = 0, y = 0, zoom = 1] = fields.camera?.split(",").map(Number).filter(Number.isFinite) ?? [];
  const camera = { x, y, zoom: Math.min(Math.max(zoom, 0.5), MOST_ZOOM) };
  const pointers = new Map();
  let [hovered, dragged, remembering, boxes] = [-1, 0, 0, []];

  const scales = () => [canvas.clientWidth, canvas.clientHeight].map((side) => (side / 2 - MARGIN) * camera.zoom);
  const middle = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];

  function places() {
    const [[across, down], [left, top]] = [scales(), middle()];
    return found.points.map(([x, y]) => [left + (x - camera.x) * across, top + (y - camera.y) * down]);
  }

  function paint() {
    const [width, height, style, pen] = [canvas.clientWidth, canvas.clientHeight, getComputedStyle(canvas), canvas.getContext("2d")];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const visible = [...places().entries()].filter(([, [x, y]]) => x > 0 && x < width && y > 0 && y < height);
    Object.assign(pen, { fillStyle: style.borderColor, globalAlpha: 0.4, textAlign: "center", lineJoin: "round" });
    for (const [, [x, y]] of visible) pen.fill(new Path2D(`M${x - 2},${y}a2,2 0 1 0 4,0a2,2 0 1 0-4,0`));
    Object.assign(pen, { globalAlpha: 1, strokeStyle: style.backgroundColor, lineWidth: 4 });
    const write = (i, x, y, isStressed) => {
      pen.fillStyle = isStressed ? style.borderColor : style.color;
      pen.strokeText(found.words[i], x, y - 5);
      pen.fillText(found.words[i], x, y - 5);
    };
    boxes = [];
    for (const [i, [x, y]] of visible) {
      pen.font = `${word && !i ? "bold 16px" : "13px"} system-ui, sans-serif`;
      const half = pen.measureText(found.words[i]).width / 2 + 3;
      const isClear = boxes.every((box) => Math.abs(box.x - x) > box.half + half || Math.abs(box.y - y) > LINE);
      if (!isClear || x < half || x > width - half || y < LINE) continue;
      boxes.push({ i, x, y, half });
      if (i !== hovered) write(i, x, y, word && !i);
    }
    pen.font = "bold 16px system-ui, sans-serif";
    for (const [i, [x, y]] of visible) if (i === hovered) write(i, x, y, true);
    const layout = found.layout === "tsne" ? "t-SNE" : fields.layout === "tsne" ? "PCA, until t-SNE is ready" : "PCA";
    const about = `${layout}: ${found.words.length.toLocaleString("en")} words. ${HELP}`;
    if (status.textContent !== about) status.textContent = about;
    Object.assign(canvas.dataset, { layout: found.layout, labels: boxes.length, hovered: found.words[hovered] ?? "" });
  }

  function point([x, y], reach) {
    const distances = places().map((place) => Math.hypot(place[0] - x, place[1] - y));
    const [least, label] = [Math.min(...distances), boxes.find((box) => Math.abs(box.x - x) < box.half && box.y > y && box.y < y + LINE)];
    hovered = label && reach < Infinity ? label.i : least < reach ? distances.indexOf(least) : -1;
    paint();
  }

  // By pixels, and by a factor around a place that stays where it is.
  function move([right, down], factor = 1, around = middle()) {
    const [before, [left, top]] = [scales(), middle()];
    camera.zoom = Math.min(Math.max(camera.zoom * factor, 0.5), MOST_ZOOM);
    const after = scales();
    camera.x += (around[0] - left) * (1 / before[0] - 1 / after[0]) - right / after[0];
    camera.y += (around[1] - top) * (1 / before[1] - 1 / after[1]) - down / after[1];
    paint();
    clearTimeout(remembering);
    const state = { ...fields, view: "map", camera: Object.values(camera).map((value) => value.toFixed(6)) };
    remembering = setTimeout(() => signal.aborted || history.replaceState(null, "", address(state)), 150);
  }

  function open() {
    if (hovered >= 0) location.hash = address({ view: "map", model: fields.model, word: found.words[hovered], layout: fields.layout });
  }

  const at = (event) => [event.offsetX, event.offsetY];
  const handlers = {
    wheel(event) {
      event.preventDefault();
      move([0, 0], Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), at(event));
    },
    pointerdown(event) {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, at(event));
      dragged = 0;
    },
    pointermove(event) {
      const [from, to] = [pointers.get(event.pointerId), at(event)];
      if (!from) return point(to, REACH);
      const other = [...pointers.values()].find((place) => place !== from);
      const gap = (place) => Math.hypot(place[0] - other[0], place[1] - other[1]) || 1;
      pointers.set(event.pointerId, to);
      dragged += Math.hypot(to[0] - from[0], to[1] - from[1]);
      other ? move([0, 0], gap(to) / gap(from), other) : move([to[0] - from[0], to[1] - from[1]]);
    },
    lostpointercapture: (event) => pointers.delete(event.pointerId),
    click(event) {
      point(at(event), REACH);
      if (dragged < 5) open();
    },
    keydown(event) {
      const step = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] }[event.key];
      const factor = { "+": 1.4, "=": 1.4, "-": 1 / 1.4, 0: 1 }[event.key];
      if (event.key === "Enter") open();
      if (!(step || factor) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (event.key === "0") Object.assign(camera, { x: 0, y: 0, zoom: 1 });
      move(step ?? [0, 0], factor);
      point(middle(), Infinity);
    },
  };
  for (const [name, handler] of Object.entries(handlers)) canvas.addEventListener(name, handler, { passive: false });
  addEventListener("repaint", paint, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint, { signal });
  new ResizeObserver(paint).observe(canvas);

  async function awaitLayout() {
    while (!signal.aborted && found.layout !== fields.layout) {
      const next = await get("map", { ...query, layout: fields.layout });
      if (next.layout === fields.layout) found = next;
      else await new Promise((resolve) => setTimeout(resolve, 700));
    }
    paint();
  }

  awaitLayout().catch((error) => status.after(failure(error)));
  return [element("article", {}, status, canvas)];
}
