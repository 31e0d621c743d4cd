// The pointer on the stage: it selects a face, drags its points, shows a face that has no row, and moves the view.
import { changeVideo } from "./changes.js";
import { boxOf } from "./painting.js";
import { goTo } from "./player.js";
import { canvas, marks, paint, panBy, view, zoomAt } from "./stage.js";
import { selectedFace, selectedFigure, set, state } from "./state.js";

const REACH = 14, LEAST_DRAG = 3; // pixels of the screen
let gesture = null; // what the pressed pointer does: `move` and `end` for a drag, or else `click`

const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
const distance = (a, b) => Math.hypot(...minus(a, b));
const inVideo = ({ offsetX, offsetY }) => [
  view.x + (offsetX * devicePixelRatio - canvas.width / 2) / view.scale,
  view.y + (offsetY * devicePixelRatio - canvas.height / 2) / view.scale,
];
// The tables count the file's own pixels, which need not be square.
const inTable = (point) => point.map((value, axis) => (value + 0.5) / state.video.stretch[axis] - 0.5);

function isOn(face, [x, y]) {
  const { left, top, right, bottom, side } = boxOf(face.points), margin = 0.08 * side;
  return x > left - margin && x < right + margin && y > top - 0.35 * side && y < bottom + margin;
}

// The numbers of the selected face's points that a drag from here would move.
function heldPoints(event) {
  const face = selectedFigure(), at = inVideo(event);
  if (!face || state.readOnly || state.playing || !state.drawing) return [];
  const all = [...face.points.keys()], distances = face.points.map((point) => distance(point, at));
  const nearest = distances.indexOf(Math.min(...distances));
  const isNear = distances[nearest] * view.scale <= REACH * devicePixelRatio;
  if (state.tool === "point" && !event.shiftKey) return isNear ? [nearest] : [];
  if (!isNear && !isOn(face, at)) return [];
  return (state.tool !== "face" && state.video.parts.find((part) => part.includes(nearest))) || all;
}

// Where a point goes when the pointer has gone from `start` to `at`: along with it, or turned and scaled about a centre.
const shifted = (start, at) => ([x, y]) => [x + at[0] - start[0], y + at[1] - start[1]];

const turnedAbout = (centre) => (start, at) => (point) => {
  const [[ax, ay], [bx, by], [x, y]] = [start, at, point].map((one) => minus(one, centre));
  const [cos, sin] = [ax * bx + ay * by, ax * by - ay * bx].map((value) => value / (ax * ax + ay * ay || 1));
  return [centre[0] + cos * x - sin * y, centre[1] + sin * x + cos * y];
};

function dragging(held, start, turns) {
  const { track, points } = selectedFigure(), { row } = state.shown, { x, y } = boxOf(held.map((index) => points[index]));
  let draft;
  return {
    move(at) {
      const moved = (turns ? turnedAbout([x, y]) : shifted)(start, at);
      draft = { row, track, points: points.map((point, index) => (held.includes(index) ? moved(point) : point)) };
      set({ draft });
    },
    async end() {
      await changeVideo({ action: "points", track, frame: state.video.numbers[row], points: draft.points.map(inTable) });
      if (state.draft === draft) set({ draft: null });
    },
  };
}

function addFace(corners) {
  const { left, top, right, bottom } = boxOf(corners.map(inTable));
  changeVideo({ action: "face", frame: state.video.numbers[state.shown.row], box: [left, top, right - left, bottom - top] });
}

function gestureFrom(event) {
  const start = inVideo(event), held = heldPoints(event), { width, height } = state.video;
  const nearness = (face) => distance(start, [boxOf(face.points).x, boxOf(face.points).y]);
  const [face] = state.shown.faces.filter((one) => isOn(one, start)).sort((a, b) => nearness(a) - nearness(b));
  const click = () => {
    if (face) set({ track: face.track });
    else if (state.playing) goTo(state.shown.row);
    else if ((!held.length || !selectedFace()) && start[0] > 0 && start[1] > 0 && start[0] < width && start[1] < height) addFace([start]);
  };
  if (held.length) return { click, ...dragging(held, start, event.shiftKey && state.tool !== "point") };
  if (!event.shiftKey || state.playing) return { click, move: (at) => panBy(minus(at, start)) };
  return { move: (at) => { marks.box = [start, at]; }, end: () => addFace(marks.box) };
}

export function cancelDrag() {
  if (!gesture) return;
  [gesture, marks.box] = [null, null];
  set({ draft: null });
}

canvas.onpointerdown = (event) => {
  if (event.button || !state.shown) return;
  canvas.setPointerCapture(event.pointerId);
  gesture = { ...gestureFrom(event), from: [event.offsetX, event.offsetY] };
};

canvas.onpointermove = (event) => {
  if (!state.shown || (!gesture && state.playing)) return;
  if (gesture) gesture.isDrag ||= distance([event.offsetX, event.offsetY], gesture.from) >= LEAST_DRAG;
  else marks.held = heldPoints(event);
  if (gesture?.isDrag) gesture.move(inVideo(event));
  canvas.style.cursor = marks.held.length ? "move" : "crosshair";
  paint();
};

canvas.onpointerup = () => {
  (gesture?.isDrag ? gesture.end : gesture?.click)?.();
  [gesture, marks.box] = [null, null];
  paint();
};

canvas.onpointercancel = cancelDrag;

canvas.onpointerleave = () => {
  marks.held = [];
  paint();
};

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (state.shown) zoomAt(inVideo(event), Math.exp(-event.deltaY / 400));
}, { passive: false });
