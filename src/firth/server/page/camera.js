// The part of a map that a canvas shows. A map's points lie within -1 to 1; places on the canvas are in pixels.

const MARGIN = 36;
const LEAST_ZOOM = 0.5;
const MOST_ZOOM = 200;
const LEAST_REACH = 0.2; // so that points on a line stay on one

const boundedZoom = (zoom) => Math.min(Math.max(zoom, LEAST_ZOOM), MOST_ZOOM);

export class Camera {
  reach = { x: 1, y: 1 }; // how far the points lie from 0

  // `saved` is what `toString` gave, or whatever a user made of that in the address.
  constructor(canvas, saved = "") {
    const numbers = saved.split(",").map(Number).filter(Number.isFinite);
    const [x = 0, y = 0, zoom = 1] = numbers;
    this.canvas = canvas;
    this.x = x;
    this.y = y;
    this.zoom = boundedZoom(zoom);
  }

  get middle() {
    return { x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 };
  }

  // Pixels for one unit of the map.
  get scale() {
    const middle = this.middle;
    const along = (axis) => ((middle[axis] - MARGIN) * this.zoom) / this.reach[axis];
    return { x: along("x"), y: along("y") };
  }

  // At a zoom of 1, the farthest of these points on each axis then lies at the margin.
  fit(points) {
    const along = (axis) => Math.max(...points.map((point) => Math.abs(point[axis])), LEAST_REACH);
    this.reach = { x: along(0), y: along(1) };
  }

  placesOf(points) {
    const { middle, scale } = this;
    return points.map(([x, y]) => ({ x: middle.x + (x - this.x) * scale.x, y: middle.y + (y - this.y) * scale.y }));
  }

  // Keeps pace with a point that moves, so that it stays at its place on the canvas.
  follow([fromX, fromY], [toX, toY]) {
    this.x += toX - fromX;
    this.y += toY - fromY;
  }

  // Moves the map by so many pixels.
  pan(shift) {
    const scale = this.scale;
    this.x -= shift.x / scale.x;
    this.y -= shift.y / scale.y;
  }

  // What is at the place `around` stays there.
  zoomBy(factor, around = this.middle) {
    const middle = this.middle;
    const before = this.scale;
    this.zoom = boundedZoom(this.zoom * factor);
    const after = this.scale;
    this.x += (around.x - middle.x) * (1 / before.x - 1 / after.x);
    this.y += (around.y - middle.y) * (1 / before.y - 1 / after.y);
  }

  reset() {
    this.x = 0;
    this.y = 0;
    this.zoom = 1;
  }

  toString() {
    return [this.x, this.y, this.zoom].map((value) => value.toFixed(6)).join(",");
  }
}
