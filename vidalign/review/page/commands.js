// Everything that a key or a button does. The buttons and the list of keys are made from this table.
import { redo, undo } from "./changes.js";
import { byId } from "./dom.js";
import { openNext } from "./list.js";
import { goTo, lastRow } from "./player.js";
import { playOrPause } from "./playing.js";
import { cancelDrag } from "./pointer.js";
import * as selection from "./selection.js";
import { isZoomed, toggleZoom } from "./stage.js";
import { selectedFace, selectedTrack, set, state } from "./state.js";
import * as tracks from "./tracks.js";

const hasVideo = () => state.video;
const hasTrack = () => !state.readOnly && state.shown && selectedTrack();
const hasFace = () => hasTrack() && selectedFace();
const hasSelection = () => !state.readOnly && !selection.isEmpty();
const hasOnlyFaces = () => !state.readOnly && selection.hasOnlyFaces();
const step = (rows) => () => goTo(state.row + rows);
const choice = (field, value) => ({ run: () => set({ [field]: value }), pressed: () => state[field] === value });

// A command has its `keys`, what it `does` in words, and `run`. It may say `when` it can, and that a held key `repeats`
// it. With a `button`, it has one in the group of buttons that `at` names, which may show as `pressed`.
export const GROUPS = [
  { title: "Watching", page: "videos", when: hasVideo, at: "play", commands: [
    { keys: ["Space"], does: "Play or pause", button: "Play", run: playOrPause, pressed: () => state.playing },
    { keys: ["←"], does: "One frame back", run: step(-1), repeats: true },
    { keys: ["→"], does: "One frame on", run: step(1), repeats: true },
    { keys: ["Shift+←"], does: "Ten frames back", run: step(-10), repeats: true },
    { keys: ["Shift+→"], does: "Ten frames on", run: step(10), repeats: true },
    { keys: ["Home"], does: "The first frame", run: () => goTo(0) },
    { keys: ["End"], does: "The last frame", run: () => goTo(lastRow()) },
    { keys: ["D"], does: "The next doubtful moment", button: "Next doubt", run: () => tracks.goToDoubt(1) },
    { keys: ["Shift+D"], does: "The previous doubtful moment", run: () => tracks.goToDoubt(-1) },
    { keys: ["↓"], does: "Select the next track", run: () => tracks.selectNext(1), repeats: true },
    { keys: ["↑"], does: "Select the previous track", run: () => tracks.selectNext(-1), repeats: true },
    { keys: ["Z"], does: "Zoom on the selected face, or out", button: "Zoom", at: "view",
      run: toggleZoom, pressed: isZoomed },
    { keys: ["H"], does: "Hide or show the drawing", button: "Hide", at: "view",
      run: () => set({ drawing: !state.drawing }), pressed: () => !state.drawing },
    { keys: ["B"], does: "Brighten a dark picture", button: "Brighten", at: "view",
      run: () => set({ bright: !state.bright }), pressed: () => state.bright },
    { keys: ["Page Down"], does: "The next video", run: () => openNext(1), when: () => true },
    { keys: ["Page Up"], does: "The previous video", run: () => openNext(-1), when: () => true },
  ] },
  { title: "Points", page: "videos", at: "tool", commands: [
    { keys: ["1"], does: "A drag moves a point; with Shift, its part", button: "Point", ...choice("tool", "point") },
    { keys: ["2"], does: "A drag moves a part, such as the lips", button: "Part", ...choice("tool", "part") },
    { keys: ["3"], does: "A drag moves the face", button: "Face", ...choice("tool", "face") },
    { keys: ["Esc"], does: "Cancel a drag", run: cancelDrag },
    { keys: ["C"], does: "Mark the face as checked in this frame", button: "Check", at: "track",
      run: tracks.check, when: hasFace },
  ] },
  { title: "The selected track", page: "videos", when: hasFace, at: "track", commands: [
    { keys: ["N"], does: "Name it", button: "Name", run: tracks.name, when: hasTrack },
    { keys: ["S"], does: "Split it, so that a new track begins here", button: "Split", run: tracks.split },
    { keys: ["J"], does: "Join it to the nearest track of its shot", button: "Join", run: tracks.join,
      when: () => hasTrack() && tracks.joinPartner() },
    { keys: ["Delete", "Backspace"], does: "Drop it", button: "Drop track", run: tracks.drop, when: hasTrack },
    { keys: ["X"], does: "Drop it in this frame", button: "Drop frame", run: tracks.dropFrame },
    { keys: ["["], does: "Drop it up to this frame", button: "Drop start", run: tracks.dropStart },
    { keys: ["]"], does: "Drop it from this frame on", button: "Drop end", run: tracks.dropEnd },
  ] },
  { title: "The selection of people", page: "people", when: hasSelection, at: "selection", commands: [
    { keys: ["N"], does: "Give it a name", button: "Name", run: selection.name },
    { keys: ["M"], does: "Merge everyone in it", button: "Merge", run: selection.merge,
      when: () => hasSelection() && selection.involved().length },
    { keys: ["S"], does: "Move its tracks to one new person", button: "New person", run: selection.moveToNewPerson,
      when: hasOnlyFaces },
    { keys: ["Delete", "Backspace"], does: "Drop its tracks", button: "Drop", run: selection.drop, when: hasOnlyFaces },
    { keys: ["Esc"], does: "Select nothing", button: "Clear", run: selection.clear, when: () => !selection.isEmpty() },
  ] },
  { title: "Everywhere", at: "history", commands: [
    { keys: ["V"], does: "The videos", button: "Videos", at: "page", ...choice("page", "videos") },
    { keys: ["P"], does: "The people", button: "People", at: "page", ...choice("page", "people") },
    { keys: ["/"], does: "Search", run: () => byId(`${state.page}-search`).select() },
    { keys: ["Ctrl+Z"], does: "Undo", button: "Undo", run: undo, when: () => state.history.undo || state.saving },
    { keys: ["Ctrl+Y", "Ctrl+Shift+Z"], does: "Redo", button: "Redo", run: redo,
      when: () => state.history.redo || state.saving },
    { keys: ["?"], does: "This list", button: "Keys", run: () => byId("keys").showModal() },
  ] },
];

export const POINTER = [
  ["Click", "Select a face. On one that has no track, fit it and follow it."],
  ["Drag", "Move points of the selected face, or else the view."],
  ["Shift+drag", "With Part or Face, turn and scale it. Elsewhere, draw a box around a face to be fitted."],
  ["Wheel", "Zoom the picture or the timeline."],
];
