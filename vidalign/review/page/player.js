// Which video and frame are shown. A picture and its faces are shown together, or not at all.
import { byId, clock } from "./dom.js";
import { Frames, NEAR } from "./frames.js";
import { ask } from "./server.js";
import { emit, latestOnly, on, say, selectedTrack, set, state } from "./state.js";

export let frames;
const { neighbours } = state;
let turn = 0; // rises whenever another frame is wanted
let loading = null;
let wanted = null; // the name of the video that is open, or on its way

export const lastRow = () => state.video.numbers.length - 1;

export function rowAt(time) {
  let [low, high] = [0, lastRow()];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = state.video.times[middle] <= time ? [middle, high] : [low, middle - 1];
  }
  return low;
}

export async function openVideo(name, start) {
  if (name !== wanted) {
    say("");
    showProblem(null);
  }
  wanted = name;
  await load(name, start);
  await loading;
}

async function describe(name, start) {
  try {
    const video = await ask("video", { video: name });
    return video.numbers.length ? { video, start } : { problem: `${name} has no frame in the tracked range.` };
  } catch (error) {
    return { problem: error.message };
  }
}

const load = latestOnly(describe, ({ video = null, start, problem }) => {
  if (video && state.video?.name === video.name && state.video.fingerprint === video.fingerprint) {
    frames.forgetFaces();
  } else {
    frames = new Frames(video?.name);
    neighbours.clear();
    Object.assign(state, { row: 0, shown: null, track: null, draft: null, playing: false });
  }
  state.video = video;
  if (start) Object.assign(state, { row: rowAt(start.time + 0.001), track: start.track ?? null, playing: false });
  if (problem) showProblem(problem);
  emit("video");
  if (!state.playing) goTo(state.row);
});

export const reloadVideo = () => wanted && openVideo(wanted);
export const openName = () => wanted;

// While one frame is on its way, only the latest wish is kept, so that scrubbing never queues up.
export function goTo(row) {
  if (!state.video) return null;
  set({ row: Math.max(0, Math.min(lastRow(), row)), playing: false });
  turn++;
  return (loading ??= catchUp());
}

async function catchUp() {
  for (let served; served !== turn && state.video;) {
    served = turn;
    const [video, behind] = [state.video, (state.shown?.row ?? -1) - state.row];
    const frame = await frames.get(state.row, state.shrink, behind > 0 && behind <= NEAR + 2);
    if (video === state.video) show(frame);
  }
  loading = null;
  if (state.shown && !state.shown.problem) for (const direction of [1, -1]) fetchNeighbours(direction);
}

export function show(frame) {
  const { tracks } = state.video;
  // In a new shot its largest face is selected. Within a shot the choice stays, so that it can be joined to another.
  const present = tracks.filter((track) => frame.faces.some((face) => face.track === track.id));
  if (present.length && selectedTrack()?.shot !== present[0].shot) {
    state.track = present.reduce((a, b) => (b.size > a.size ? b : a)).id;
  }
  state.shown = frame;
  neighbours.set(frame.row, frame);
  for (const row of neighbours.keys()) if (Math.abs(row - frame.row) > NEAR) neighbours.delete(row);
  frames.keepAround(frame.row);
  showProblem(frame.problem && `${state.video.name}: ${frame.problem}`);
  emit("frame");
}

async function fetchNeighbours(direction) {
  const [mine, centre] = [turn, state.shown.row];
  for (let row = centre + direction; Math.abs(row - centre) <= NEAR; row += direction) {
    if (!state.video || row < 0 || row > lastRow()) return;
    const frame = await frames.get(row, state.shrink, direction < 0);
    if (mine !== turn || state.playing) return;
    neighbours.set(row, frame);
    emit("neighbour");
  }
}

function showProblem(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

on("frame video", () => {
  const { video, shown } = state;
  const doubts = shown ? video.doubts.filter(({ row }) => row === shown.row) : [];
  byId("place").textContent = shown ? `${clock(video.times[shown.row])} · frame ${video.numbers[shown.row]}` : "";
  byId("place").append(...(state.playing ? [] : doubts.map(({ kind, track }) => ` · ${kind} in #${track}`)));
});
