// The timeline under the stage. Dragging scrubs, and the wheel zooms.
import { byId, html, svg } from "./dom.js";
import { goTo, lastRow, rowAt } from "./player.js";
import { ask } from "./server.js";
import { latestOnly, on, set, state } from "./state.js";
import { ACTION_UNITS, CURVES, LEFT, measured, timeline } from "./timeline.js";

const FEWEST_ROWS = 20;
const scrubber = byId("scrubber");
const [CONFIDENCE, ...OTHER_CURVES] = [...CURVES, ...ACTION_UNITS];
let name = null;
let range = null; // the video, and its first and last row in view
let stretch = null; // what is drawn
let chosen = ""; // the second curve's name

const xOf = (time) => LEFT + ((time - stretch.start) / stretch.duration) * (scrubber.clientWidth - LEFT);
const middleOf = (row) => xOf((state.video.times[row] + state.video.times[row + 1]) / 2);

function rowUnder(event) {
  const share = (event.clientX - scrubber.getBoundingClientRect().left - LEFT) / (scrubber.clientWidth - LEFT);
  return Math.max(range[0], Math.min(range[1], rowAt(stretch.start + share * stretch.duration)));
}

const load = latestOnly(
  () => state.video && ask("timeline", { video: name, first: range[0], last: range[1] }),
  (answer) => {
    stretch = answer;
    draw();
  },
);

function showRows(first, length) {
  const rows = Math.min(lastRow() + 1, Math.max(FEWEST_ROWS, Math.round(length)));
  const start = Math.max(0, Math.min(lastRow() + 1 - rows, Math.round(first)));
  range = [start, start + rows - 1];
  load();
}

function draw() {
  const width = scrubber.clientWidth;
  if (!stretch || !state.video || !width) return byId("chart").replaceChildren();
  const others = measured(OTHER_CURVES, stretch.tracks);
  const curves = [CONFIDENCE, ...others.filter((one) => one.name === chosen)];
  byId("curve").replaceChildren(
    ...[{ name: "", label: "another curve" }, ...others].map((curve) =>
      html("option", { value: curve.name, selected: curve.name === chosen }, curve.label),
    ),
  );
  const mark = (row, shape, fill, title) =>
    row >= range[0] &&
    row <= range[1] &&
    svg("path", { d: `M${middleOf(row)},${shape}`, fill }, svg("title", {}, title));
  byId("chart").replaceChildren(
    svg(
      "svg",
      { viewBox: `0 0 ${width} 14` },
      svg("text", { x: 0, y: 11 }, "doubts, corrections"),
      state.video.doubts.map(({ row, kind, track }) => mark(row, "13l-5,-10h10z", "#ffcc66", `${kind} in #${track}`)),
      state.video.corrected.map((row) => mark(row, "2l5,5l-5,5l-5,-5z", "#fff", "corrected or checked")),
    ),
    timeline(stretch, { steps: stretch.steps, width, curves, tallest: 16 }),
  );
  highlight();
}

function highlight() {
  for (const path of scrubber.querySelectorAll("[data-track]")) {
    path.classList.toggle("other", state.track !== null && Number(path.dataset.track) !== state.track);
  }
  byId("cursor").hidden = !stretch || !state.video || state.row < range[0] || state.row > range[1];
  if (!byId("cursor").hidden) byId("cursor").style.left = `${middleOf(state.row)}px`;
}

on("video", () => {
  if (state.video?.name === name) return showRows(range[0], range[1] - range[0] + 1);
  [name, stretch] = [state.video?.name ?? null, null];
  return state.video ? showRows(0, Infinity) : load();
});

on("frame", () => {
  const length = range[1] - range[0] + 1;
  if (state.row < range[0] || state.row > range[1]) showRows(state.row - length / 4, length);
});
on("frame state", highlight);

scrubber.onpointerdown = (event) => {
  if (event.button || !stretch) return;
  if (event.target.dataset.track) set({ track: Number(event.target.dataset.track) });
  scrubber.setPointerCapture(event.pointerId);
  goTo(rowUnder(event));
};
scrubber.onpointermove = (event) => scrubber.hasPointerCapture(event.pointerId) && goTo(rowUnder(event));

scrubber.onwheel = (event) => {
  event.preventDefault();
  if (!stretch) return;
  const row = rowUnder(event);
  const length = range[1] - range[0] + 1;
  const wanted = Math.max(FEWEST_ROWS, length * Math.exp(event.deltaY / 300));
  showRows(row - ((row - range[0]) * wanted) / length + (length * event.deltaX) / 1000, wanted);
};

byId("curve").onchange = ({ target }) => {
  chosen = target.value;
  target.blur();
  draw();
};
new ResizeObserver(draw).observe(byId("player"));
