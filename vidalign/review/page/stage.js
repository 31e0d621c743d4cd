// The large picture, and what part of it is in view.
import { byId } from "./dom.js";
import { boxOf, paintDots, paintFace, paintLabel, paintPicture, toCanvas } from "./painting.js";
import { goTo } from "./player.js";
import { facesAt, on, selectedFace, selectedFigure, set, state } from "./state.js";

const FACE_SHARE = 0.62; // of the stage, when it is zoomed on a face
const LARGE_FACE = 120; // pixels of the screen, from which its points get handles
const MOST_SCALE = 60;
export const canvas = byId("canvas");
export const view = { x: 0, y: 0, scale: 1 };
export const marks = { held: [], box: null }; // the points under the pointer, and a box that is being drawn
let mode = "whole"; // or "face", which follows the selected one, or "free"
let followed = null;
let name = null;

export const isZoomed = () => mode !== "whole";
const wholeScale = () => Math.min(canvas.width / state.video.width, canvas.height / state.video.height);

export function toggleZoom() {
  mode = mode === "whole" && selectedFigure() ? "face" : "whole";
  followed = null;
  set({});
}

export function zoomAt([x, y], factor) {
  const scale = Math.min(MOST_SCALE, view.scale * factor);
  const kept = view.scale / scale;
  Object.assign(view, { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, scale });
  mode = scale <= wholeScale() ? "whole" : "free";
  set({});
}

export function panBy([x, y]) {
  if (mode === "whole") return;
  Object.assign(view, { x: view.x - x, y: view.y - y });
  mode = "free";
  paint();
}

function aim() {
  const { video, shown } = state;
  const face = selectedFigure();
  if (video.name !== name) [mode, name] = ["whole", video.name];
  if (mode === "whole")
    Object.assign(view, { x: (video.width - 1) / 2, y: (video.height - 1) / 2, scale: wholeScale() });
  // Within a frame the view stays, or a face would slide away from under the pointer that drags it.
  if (mode === "face" && face && (followed?.row !== shown.row || followed.track !== face.track)) {
    const { x, y, side } = boxOf(face.points);
    const scale = (FACE_SHARE * Math.min(canvas.width, canvas.height)) / side;
    const keepsScale = followed?.track === face.track && Math.abs(Math.log(scale / view.scale)) < 0.3;
    Object.assign(view, { x, y: y - 0.05 * side }, keepsScale ? {} : { scale });
    followed = { row: shown.row, track: face.track };
  }
  const shrink = [4, 2].find((times) => times * view.scale <= 1.15) ?? 1;
  const needsSharper = shrink < state.shrink;
  state.shrink = shrink;
  if (needsSharper && shown && !state.playing) queueMicrotask(() => goTo(state.row));
}

export function paint() {
  const pen = canvas.getContext("2d");
  if (state.video && canvas.width) aim();
  if (!state.shown) return pen.clearRect(0, 0, canvas.width, canvas.height);
  paintPicture(canvas, view, state.shown.picture);
  if (state.drawing) facesAt(state.shown).forEach(paintLabelledFace);
  if (marks.box) {
    const { left, top, right, bottom } = boxOf(marks.box.map(toCanvas(canvas, view)));
    pen.strokeStyle = "#fff";
    pen.strokeRect(left, top, right - left, bottom - top);
  }
}

function paintLabelledFace(face) {
  const unit = devicePixelRatio;
  const points = face.points.map(toCanvas(canvas, view));
  const { left, top, right, bottom, side } = boxOf(points);
  if (right < 0 || bottom < 0 || left > canvas.width || top > canvas.height) return;
  const corner = [left, top - 0.14 * side];
  if (face.track !== state.track) {
    const shortLabel = `${face.label.slice(0, face.label.lastIndexOf("#"))}#${face.track}`;
    paintFace(canvas, view, face, 1.2 * unit);
    return paintLabel(canvas, shortLabel, corner, "#000b", face.colour);
  }
  const isLarge = side > LARGE_FACE * unit;
  paintFace(canvas, view, face, (isLarge ? 1.7 : 1.2) * unit);
  paintLabel(canvas, face.label, corner, face.colour);
  if (state.playing) return;
  const held = marks.held.map((index) => points[index]);
  if (isLarge && !face.isOutline) paintDots(canvas, points, 2.4 * unit, face.colour);
  paintDots(canvas, held, (held.length === 1 ? 4 : 2) * unit, "#fff");
}

new ResizeObserver(() => {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  paint();
}).observe(canvas);
on("video frame state", paint);
on("neighbour", () => selectedFace() || paint());
