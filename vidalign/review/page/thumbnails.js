// A picture of a track's face. Only those on the screen are asked for, one at a time, so that the player comes first.
import { html } from "./dom.js";
import { askPicture } from "./server.js";

const SIDE = 128;
const MOST_KEPT = 1000;
const kept = new Map(); // by track and video: a picture, and the edition of the video that it is of
const faceOf = new WeakMap();
const waiting = new Set(); // by canvas
let isFetching = false;

const keyOf = ({ video, track }) => `${track} ${video}`;
const paint = (canvas, picture) => canvas.getContext("2d").drawImage(picture, 0, 0);

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) waiting.add(target);
    else waiting.delete(target);
    if (!target.isConnected) observer.unobserve(target);
  }
  if (!isFetching) fetchWaiting();
});

async function fetchWaiting() {
  isFetching = true;
  for (const canvas of waiting) {
    waiting.delete(canvas);
    observer.unobserve(canvas);
    const face = faceOf.get(canvas);
    const { video, track, edition } = face;
    try {
      if (kept.get(keyOf(face))?.edition !== edition) {
        kept.set(keyOf(face), { edition, picture: await askPicture("thumbnail", { video, track }) });
      }
      paint(canvas, kept.get(keyOf(face)).picture);
    } catch (error) {
      canvas.width = SIDE; // That clears it.
      canvas.title = `${video}: ${error.message}`;
      const pen = Object.assign(canvas.getContext("2d"), { font: "20px system-ui", fillStyle: "#9ea7b5" });
      pen.fillText("no picture", 16, 70);
    }
    if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  }
  isFetching = false;
}

// `face` has the `video`, its `edition` and the `track`.
export function thumbnail(face, attributes = {}) {
  const canvas = html("canvas", { width: SIDE, height: SIDE, ...attributes });
  const known = kept.get(keyOf(face));
  if (known) paint(canvas, known.picture);
  faceOf.set(canvas, face);
  if (known?.edition !== face.edition) observer.observe(canvas);
  return canvas;
}
