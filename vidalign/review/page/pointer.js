// The pointer on the stage: it selects a face, drags its points, shows a face that has no row, and moves the view.
import { boxOf } from "./painting.js";
import { goTo } from "./player.js";
import { addFace, distance, dragging, heldPoints, isOn, minus } from "./points.js";
import { canvas, marks, paint, panBy, view, zoomAt } from "./stage.js";
import { on, selectedFace, set, state } from "./state.js";

// In pixels of the screen:
const REACH = 14;
const LEAST_DRAG = 3;
let gesture = null; // what the pressed pointer does: `move` and `end` for a drag, or else `click`

const inVideo = ({ offsetX, offsetY }) => [
  view.x + (offsetX * devicePixelRatio - canvas.width / 2) / view.scale,
  view.y + (offsetY * devicePixelRatio - canvas.height / 2) / view.scale,
];
const heldBy = (event) => heldPoints(inVideo(event), (REACH * devicePixelRatio) / view.scale, event.shiftKey);
const isInPicture = ([x, y]) => x > 0 && y > 0 && x < state.video.width && y < state.video.height;
const place = () => `${state.shown?.row} ${state.video?.name}`;

function faceAt(point) {
  const farness = ({ points }) => distance(point, [boxOf(points).x, boxOf(points).y]);
  return state.shown.faces.filter((face) => isOn(face, point)).sort((a, b) => farness(a) - farness(b))[0];
}

function gestureFrom(event) {
  const start = inVideo(event);
  const held = heldBy(event);
  const click = () => {
    if (faceAt(start)) set({ track: faceAt(start).track });
    else if (state.playing) goTo(state.shown.row);
    else if (isInPicture(start) && !(held.length && selectedFace())) addFace([start]);
  };
  if (held.length) return { click, ...dragging(held, start, event.shiftKey) };
  if (!event.shiftKey || state.playing) return { click, move: (at) => panBy(minus(at, start)) };
  return { move: (at) => (marks.box = [start, at]), end: () => addFace(marks.box) };
}

export function cancelDrag() {
  if (!gesture) return;
  [gesture, marks.box] = [null, null];
  set({ draft: null });
}

canvas.onpointerdown = (event) => {
  if (event.button || !state.shown) return;
  canvas.setPointerCapture(event.pointerId);
  gesture = { ...gestureFrom(event), from: [event.offsetX, event.offsetY], place: place() };
};

canvas.onpointermove = (event) => {
  if (!state.shown || (!gesture && state.playing)) return;
  if (gesture) gesture.isDrag ||= distance([event.offsetX, event.offsetY], gesture.from) >= LEAST_DRAG;
  else marks.held = heldBy(event);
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

canvas.onwheel = (event) => {
  event.preventDefault();
  if (state.shown) zoomAt(inVideo(event), Math.exp(-event.deltaY / 400));
};

// What was begun on one frame must not end on another.
on("video frame", () => gesture?.end && gesture.place !== place() && cancelDrag());
