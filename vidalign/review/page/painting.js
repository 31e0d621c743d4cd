// Paints pictures and faces on a canvas. The server says what a face looks like, as it does for overlays.
import { state } from "./state.js";

const BRIGHTENING = 3; // times

// A view has the point at the canvas's middle, and the canvas's pixels to one of the video.
export const toCanvas =
  (canvas, { x, y, scale }) =>
  ([px, py]) => [canvas.width / 2 + (px - x) * scale, canvas.height / 2 + (py - y) * scale];

export function boxOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top, right, bottom] = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  return {
    left,
    top,
    right,
    bottom,
    x: (left + right) / 2,
    y: (top + bottom) / 2,
    side: Math.max(right - left, bottom - top, 1),
  };
}

export function paintPicture(canvas, view, picture) {
  const pen = canvas.getContext("2d");
  const { width, height } = state.video;
  // Points are pixel centres, so the picture begins half a pixel before 0.
  const place = [...toCanvas(canvas, view)([-0.5, -0.5]), width * view.scale, height * view.scale];
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = "#232832";
  if (!picture?.width) return pen.fillRect(...place);
  pen.drawImage(picture, ...place);
  if (!state.bright) return;
  pen.globalCompositeOperation = "lighter";
  for (let more = 1; more < BRIGHTENING; more++) pen.drawImage(picture, ...place);
  pen.globalCompositeOperation = "source-over";
}

export function paintFace(canvas, view, face, width) {
  const pen = canvas.getContext("2d");
  const place = toCanvas(canvas, view);
  const points = face.points.map(place);
  pen.save();
  Object.assign(pen, { lineWidth: width, lineJoin: "round" });
  if (face.isOutline) pen.setLineDash([2 * width, 3 * width]);
  for (const [start, stop, style, colour] of face.strokes) {
    if (style === "dots") paintDots(canvas, points.slice(start, stop), 1.2 * width, colour);
    else paintLine(pen, points.slice(start, stop), colour, style === "closed");
  }
  for (const [iris, end, radius] of face.gazes) {
    paintLine(pen, [place(iris), place(end)], state.video.gaze_colour);
    pen.beginPath();
    pen.arc(...place(iris), radius * view.scale, 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.restore();
}

function paintLine(pen, points, colour, closed = false) {
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  if (closed) pen.closePath();
  pen.stroke();
}

export function paintDots(canvas, points, radius, colour) {
  const pen = canvas.getContext("2d");
  pen.fillStyle = colour;
  for (const point of points) {
    pen.beginPath();
    pen.arc(...point, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

export function paintLabel(canvas, text, [x, y], colour, ink = "#000") {
  const pen = canvas.getContext("2d");
  const unit = devicePixelRatio;
  pen.font = `${12 * unit}px system-ui, sans-serif`;
  const [width, height] = [pen.measureText(text).width + 8 * unit, 17 * unit];
  const [left, top] = [Math.max(0, Math.min(x, canvas.width - width)), Math.max(0, y - height)];
  pen.fillStyle = colour;
  pen.fillRect(left, top, width, height);
  pen.fillStyle = ink;
  pen.fillText(text, left + 4 * unit, top + 13 * unit);
}
