// Words on a canvas. Labels are placed by rank, and one that would cover another waits for a closer zoom.

export const LINE_HEIGHT = 17;

const DOT_RADIUS = 2;
const LABEL_PADDING = 3;
const LABEL_LIFT = 5;
const PLAIN_FONT = "13px system-ui, sans-serif";
const STRESSED_FONT = "bold 16px system-ui, sans-serif";

// Each word has its `text`, its place `x` and `y`, `isQuery` and `isHovered`. Gives the words that got a label.
export function paintWords(canvas, words) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  const style = getComputedStyle(canvas); // the theme's colours; the border's is the accent
  const pen = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);

  const visible = words.filter(({ x, y }) => x > 0 && x < width && y > 0 && y < height);
  paintDots(pen, visible, style);
  const labels = labelsThatFit(pen, visible, width);
  for (const label of labels) {
    if (!label.isHovered) paintLabel(pen, label, label.isQuery, style);
  }
  const hovered = visible.find((word) => word.isHovered);
  if (hovered) paintLabel(pen, hovered, true, style); // last, so that it lies on top
  return labels;
}

function paintDots(pen, words, style) {
  pen.fillStyle = style.borderColor;
  pen.globalAlpha = 0.4;
  for (const { x, y } of words) {
    pen.beginPath();
    pen.arc(x, y, DOT_RADIUS, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.globalAlpha = 1;
}

function labelsThatFit(pen, words, canvasWidth) {
  const labels = [];
  for (const word of words) {
    pen.font = word.isQuery ? STRESSED_FONT : PLAIN_FONT;
    const halfWidth = pen.measureText(word.text).width / 2 + LABEL_PADDING;
    const label = { ...word, halfWidth };
    const isInside = word.x >= halfWidth && word.x <= canvasWidth - halfWidth && word.y >= LINE_HEIGHT;
    if (isInside && !labels.some((other) => overlap(label, other))) labels.push(label);
  }
  return labels;
}

function overlap(first, second) {
  const across = Math.abs(first.x - second.x) <= first.halfWidth + second.halfWidth;
  return across && Math.abs(first.y - second.y) <= LINE_HEIGHT;
}

// An outline in the background's colour keeps the text clear of the dots.
function paintLabel(pen, { text, x, y }, isStressed, style) {
  pen.font = isStressed ? STRESSED_FONT : PLAIN_FONT;
  pen.fillStyle = isStressed ? style.borderColor : style.color;
  pen.strokeStyle = style.backgroundColor;
  pen.lineWidth = 4;
  pen.lineJoin = "round";
  pen.textAlign = "center";
  pen.strokeText(text, x, y - LABEL_LIFT);
  pen.fillText(text, x, y - LABEL_LIFT);
}
