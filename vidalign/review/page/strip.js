// The selected face in the frames around the shown one, where the reach of a correction shows.
import { byId, html } from "./dom.js";
import { boxOf, paintFace, paintLabel, paintPicture } from "./painting.js";
import { goTo } from "./player.js";
import { on, selectedFigure, state } from "./state.js";

const OFFSETS = [-8, -4, -2, -1, 0, 1, 2, 4, 8];
const cells = OFFSETS.map((offset) =>
  html("canvas", { "aria-current": offset === 0, onclick: () => state.shown && goTo(state.shown.row + offset) }),
);
byId("strip").append(...cells);
let isDue = false;

function paintStrip() {
  isDue = false;
  const frames = OFFSETS.map((offset) =>
    state.shown && !state.playing ? state.neighbours.get(state.shown.row + offset) : null,
  );
  const faces = frames.map((frame) => selectedFigure(frame ?? null));
  const side = Math.round(cells[0].clientWidth * devicePixelRatio);
  for (const [index, cell] of cells.entries()) {
    cell.width = cell.height = side;
    if (!frames[index]) continue;
    // A frame without the face shows where it is in the nearest one that has it.
    const [nearest] = [...faces.keys()]
      .filter((other) => faces[other])
      .sort((a, b) => Math.abs(a - index) - Math.abs(b - index));
    const box = boxOf(
      faces[nearest]?.points ?? [
        [0, 0],
        [state.video.width, state.video.height],
      ],
    );
    const view = { ...box, scale: side / (box.side * (faces[nearest] ? 1.4 : 1)) };
    paintPicture(cell, view, frames[index].picture);
    if (faces[index] && state.drawing) paintFace(cell, view, faces[index], devicePixelRatio);
    const offset = `${OFFSETS[index] > 0 ? "+" : ""}${OFFSETS[index] || ""}`;
    const label = `${offset} ${faces[index]?.source === "corrected" ? "✓" : ""}`.trim();
    if (label) paintLabel(cell, label, [0, 0], "#000a", "#fff");
  }
}

on("video frame neighbour state", () => {
  if (!isDue) requestAnimationFrame(paintStrip);
  isDue = true;
});
