// The open video's tracks, and what can be done to the selected track.
import { change, changeVideo } from "./changes.js";
import { byId, clock, html } from "./dom.js";
import { askName } from "./naming.js";
import { goTo } from "./player.js";
import { on, say, selectedTrack, set, state } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const frame = () => state.video.numbers[state.shown.row];
const correct = (action, fields) => changeVideo({ action, track: state.track, ...fields });

export const check = () => correct("points", { frame: frame() });
export const split = () => correct("split", { first_frame: frame() });
export const drop = () => correct("drop");
export const dropFrame = () => correct("drop", { first_frame: frame(), last_frame: frame() });
export const dropStart = () => correct("drop", { last_frame: frame() });
export const dropEnd = () => correct("drop", { first_frame: frame() });

export async function name() {
  const track = selectedTrack();
  // Someone who has a name already is more often on the wrong track than wrongly spelt.
  const [given, wholePerson] = await askName(
    `Who is #${track.id}?`,
    track.name,
    track.person === null ? null : !track.name,
  );
  if (given && wholePerson) change([{ action: "name", name: given, person: track.person }], {});
  else if (given) correct("name", { track: track.id, name: given });
}

const mayJoin = (a, b) =>
  a !== b && a.shot === b.shot && a.rows + b.rows <= Math.max(a.last, b.last) - Math.min(a.first, b.first) + 1;

// The track that most likely goes on from the selected one, or leads up to it: near in time and in place.
export function joinPartner() {
  const track = selectedTrack();
  const cost = (other) => {
    const [early, late] = [track, other].sort((a, b) => a.first - b.first);
    const [x, y] = early.last_place;
    return Math.abs(late.start - early.end) + Math.hypot(x - late.first_place[0], y - late.first_place[1]) / track.size;
  };
  return track && state.video.tracks.filter((other) => mayJoin(track, other)).sort((a, b) => cost(a) - cost(b))[0];
}

export const join = (other = joinPartner()) => correct("join", { other_track: other.id });

function select(track) {
  set({ track: track.id });
  if (state.row < track.first || state.row > track.last) goTo(track.first);
}

export function selectNext(direction) {
  const { tracks } = state.video;
  const next = tracks[tracks.indexOf(selectedTrack()) + direction];
  if (next) select(next);
}

export function goToDoubt(direction) {
  const { doubts } = state.video;
  // Doubts are in the order of their rows and tracks, so several in one frame come in turn.
  const isHere = doubts.some(({ row, track }) => row === state.row && track === state.track);
  const side = ({ row, track }) => Math.sign(row - state.row || (isHere ? track - state.track : direction));
  const doubt = doubts[direction > 0 ? "find" : "findLast"]((one) => side(one) === direction);
  if (!doubt) return say(`No doubt ${direction > 0 ? "after" : "before"} this frame. Page Down opens the next video.`);
  say(`Doubt ${doubts.indexOf(doubt) + 1} of ${doubts.length}: ${doubt.kind} in #${doubt.track}.`);
  set({ track: doubt.track });
  return goTo(doubt.row);
}

function trackRow(track) {
  const { name: video, edition } = state.video;
  const onclick = (event) => {
    event.stopPropagation();
    join(track);
  };
  return html(
    "div",
    { class: "row", "data-track": track.id, onclick: () => select(track) },
    thumbnail({ video, edition, track: track.id }, { style: `border-color:${track.colour}` }),
    html(
      "div",
      {},
      html("p", {}, `#${track.id} ${track.label ?? ""}`),
      html("p", { class: "quiet" }, `${clock(track.start)}-${clock(track.end)} · ${track.mean.toFixed(2)}`),
    ),
    html("button", { title: "Join to the selected track", onclick }, "Join"),
  );
}

let scrolledTo = null;
function markTracks() {
  const selected = selectedTrack();
  const present = new Set(state.shown?.faces.map((face) => face.track));
  for (const [index, row] of [...byId("tracks").children].entries()) {
    const track = state.video.tracks[index];
    row.ariaCurrent = track === selected;
    row.classList.toggle("present", present.has(track.id));
    row.lastChild.hidden = state.readOnly || !selected || !mayJoin(selected, track);
    if (track === selected && scrolledTo !== state.track) row.scrollIntoView({ block: "nearest" });
  }
  scrolledTo = state.track;
  byId("selected").textContent = selected ? `Track #${selected.id}` : "No track is selected";
}

on("video", () => byId("tracks").replaceChildren(...(state.video?.tracks.map(trackRow) ?? [])));
on("video frame state", markTracks);
