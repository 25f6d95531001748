// The part of a map that a canvas shows. A map's points lie within -1 to 1; places on the canvas are in pixels.

const MARGIN = 36;
const LEAST_ZOOM = 0.5;
const MOST_ZOOM = 200;

const boundedZoom = (zoom) => Math.min(Math.max(zoom, LEAST_ZOOM), MOST_ZOOM);

export class Camera {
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
    return { x: (middle.x - MARGIN) * this.zoom, y: (middle.y - MARGIN) * this.zoom };
  }

  placesOf(points) {
    const { middle, scale } = this;
    return points.map(([x, y]) => ({ x: middle.x + (x - this.x) * scale.x, y: middle.y + (y - this.y) * scale.y }));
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
