// Corrections to points: which of them the pointer holds, where a drag takes them, and a face that has no row.
import { changeVideo } from "./changes.js";
import { boxOf } from "./painting.js";
import { post } from "./server.js";
import { selectedFigure, set, state } from "./state.js";

export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const distance = (a, b) => Math.hypot(...minus(a, b));
// The tables count the file's own pixels, which need not be square.
const inTable = (point) => point.map((value, axis) => (value + 0.5) / state.video.stretch[axis] - 0.5);

// With the forehead, and its label.
export function isOn(face, [x, y]) {
  const { left, top, right, bottom, side } = boxOf(face.points);
  const margin = 0.08 * side;
  return x > left - margin && x < right + margin && y > top - 0.35 * side && y < bottom + margin;
}

// The numbers of the selected face's points that a drag from here would move. `reach` is in pixels of the video.
export function heldPoints(at, reach, withShift) {
  const face = selectedFigure();
  if (!face || state.readOnly || state.playing || !state.drawing) return [];
  const distances = face.points.map((point) => distance(point, at));
  const nearest = distances.indexOf(Math.min(...distances));
  const isNear = distances[nearest] <= reach;
  if (state.tool === "point" && !withShift) return isNear ? [nearest] : [];
  if (!isNear && !isOn(face, at)) return [];
  const part = state.tool !== "face" && state.video.parts.find((members) => members.includes(nearest));
  return part || [...face.points.keys()];
}

// Where a point goes when the turn and scale about `centre` take `start` to `at`.
function turned(point, centre, start, at) {
  const [[ax, ay], [bx, by], [x, y]] = [start, at, point].map((one) => minus(one, centre));
  const [cos, sin] = [ax * bx + ay * by, ax * by - ay * bx].map((value) => value / (ax * ax + ay * ay || 1));
  return [centre[0] + cos * x - sin * y, centre[1] + sin * x + cos * y];
}

export function dragging(held, start, withShift) {
  const { track, points } = selectedFigure();
  const { row } = state.shown;
  const frame = state.video.numbers[row];
  const { x, y } = boxOf(held.map((index) => points[index]));
  const turns = withShift && state.tool !== "point";
  let draft;
  return {
    move(at) {
      if (!draft) post("begin_drag", { video: state.video.name, frame });
      const moved = (point) => (turns ? turned(point, [x, y], start, at) : minus(point, minus(start, at)));
      draft = { row, track, points: points.map((point, index) => (held.includes(index) ? moved(point) : point)) };
      set({ draft });
    },
    async end() {
      await changeVideo({ action: "points", track, frame, points: draft.points.map(inTable) });
      if (state.draft === draft) set({ draft: null });
    },
  };
}

// At one point, or between two corners.
export function addFace(corners) {
  const { left, top, right, bottom } = boxOf(corners.map(inTable));
  const frame = state.video.numbers[state.shown.row];
  changeVideo({ action: "face", frame, box: [left, top, right - left, bottom - top] });
}
