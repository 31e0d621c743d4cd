// What the page's parts share, and how they tell each other of a change.
import { byId } from "./dom.js";

export const state = {
  page: "videos",
  readOnly: false,
  video: null, // as the server describes it. A "row" is a place in its frames.
  row: 0, // that is wanted
  shown: null, // the row on the stage, with its picture and its faces
  neighbours: new Map(), // by row, the frames around it that have arrived
  track: null, // the id of the selected one
  draft: null, // the row, track and points of a face that was dragged, until they are saved
  tool: "point",
  playing: false,
  drawing: true,
  bright: false,
  saving: 0, // changes that are on their way
  history: {}, // whether there is a step to `undo`, and one to `redo`
  shrink: 1, // how many times smaller than the video a picture may be
};

// The events are "video" (opened or changed), "frame" (another is shown), "neighbour" (one near it has arrived),
// "result" (anything in it may have changed) and "state" (anything else above).
const listeners = [];
export const on = (events, listener) => listeners.push({ events: events.split(" "), listener });

export function emit(event) {
  for (const { events, listener } of listeners) if (events.includes(event)) listener();
}

export function set(values) {
  Object.assign(state, values);
  emit("state");
}

export const selectedTrack = () => state.video?.tracks.find((track) => track.id === state.track);

// With the selected track's outline from a frame nearby, if it has no row in the shown one.
export function facesAt(frame) {
  const { draft } = state;
  const outline = frame === state.shown && !selectedFace(frame) && outlineFromNearby();
  return (outline ? [...frame.faces, outline] : frame.faces).map((face) =>
    draft?.row === frame.row && draft.track === face.track ? { ...face, points: draft.points, gazes: [] } : face,
  );
}

function outlineFromNearby() {
  const { row } = state.shown;
  if (state.playing || state.video.shots[row] !== selectedTrack()?.shot) return null;
  const byDistance = [...state.neighbours.values()].sort((a, b) => Math.abs(a.row - row) - Math.abs(b.row - row));
  const face = byDistance.map(selectedFace).find(Boolean);
  return face && { ...face, isOutline: true, label: `#${face.track} has no row here`, source: null, gazes: [] };
}

export const selectedFace = (frame = state.shown) => frame?.faces.find((face) => face.track === state.track);
// The same as it is drawn: as an outline, or where it has been dragged to.
export const selectedFigure = (frame = state.shown) =>
  frame && facesAt(frame).find((face) => face.track === state.track);

export function say(text, kind = "") {
  Object.assign(byId("message"), { textContent: text, className: kind });
}

// For a part of the page that is drawn from an answer: of calls that overlap, only the latest is drawn.
export function latestOnly(ask, draw) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const answer = await ask(...given);
    if (call === calls) draw(answer);
  };
}
