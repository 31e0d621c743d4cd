// A stretch of a video as a chart of its tracks, speech, cuts and curves, for the report and the review page.
import { clock, svg } from "./dom.js";

export const LEFT = 120; // pixels for the labels
const share = (name, label) => ({ name, label, low: 0, high: 100 });
const angle = (name, most) => ({ name, label: `${name.replace("_", " ")} ±${most}°`, low: -most, high: most });
export const CURVES = [
  share("confidence", "confidence 0-1"),
  share("speaking", "speaking"),
  share("mouth", "mouth visible"),
  share("eyes", "eyes visible"),
  angle("yaw", 90),
  angle("pitch", 45),
  angle("roll", 45),
  angle("gaze_yaw", 60),
  angle("gaze_pitch", 45),
];
export const ACTION_UNITS = Object.entries({
  au01: "inner brow up",
  au02: "outer brow up",
  au04: "brow down",
  au05: "upper lid up",
  au06: "cheek up",
  au07: "lids tight",
  au09: "nose wrinkled",
  au12: "lip corners up",
  au15: "lip corners down",
  au17: "chin up",
  au25: "lips apart",
  au26: "jaw dropped",
}).map(([name, words]) => share(name, `${Number(name.slice(2))} ${words}`));

export const measured = (curves, tracks) => curves.filter(({ name }) => tracks.some((track) => track[name]));

// For each track, the first lane that is free when it starts.
function lanesOf(tracks) {
  const ends = [];
  const lanes = new Map();
  for (const track of tracks.toSorted((a, b) => a.start - b.start)) {
    const free = ends.findIndex((end) => end < track.start);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = track.end;
    lanes.set(track, lane);
  }
  return [lanes, Math.max(1, ends.length)];
}

// `stretch` has `start`, `duration`, `frames`, `cuts`, and `tracks` whose curves divide it into so many `steps`.
export function timeline(stretch, { steps, width, curves, tallest = 9 }) {
  const { tracks } = stretch;
  const step = (width - LEFT) / steps;
  const parts = [];
  const x = (time) => LEFT + ((time - stretch.start) / stretch.duration) * (width - LEFT);
  // Where there are fewer frames than steps, an empty step between two of them is no absence.
  const sparse = Math.ceil((2 * steps) / stretch.frames);
  const bridged = (values = []) =>
    values.map(
      (value, index) =>
        value ?? values.slice(Math.max(0, index - sparse + 1), index).findLast((earlier) => earlier !== null) ?? null,
    );
  // A path through the steps that have a value, lifting the pen over those that have none.
  const stroke = (track, values, y, attributes, title = `track ${track.id}`) => {
    const d = values
      .map((value, index) => {
        const left = LEFT + (track.step + index) * step;
        const move = index && values[index - 1] !== null ? "L" : "M";
        return value === null ? "" : `${move}${left},${y(value)}h${step}`;
      })
      .join("");
    return svg(
      "path",
      { d, fill: "none", stroke: track.colour, "data-track": track.id, ...attributes },
      svg("title", {}, title),
    );
  };

  const [lanes, laneCount] = lanesOf(tracks);
  const lane = Math.min(tallest, Math.max(4, 108 / laneCount));
  for (const track of tracks) {
    const y = () => 3 + lane * (lanes.get(track) + 0.5);
    const spoken = bridged(track.speaking).map((value) => (value > 50 ? value : null));
    parts.push(stroke(track, bridged(track.confidence), y, { "stroke-width": 0.8 * lane }));
    parts.push(stroke(track, spoken, y, { stroke: "#fff", "stroke-width": 0.28 * lane }, `track ${track.id} speaks`));
  }
  parts.push(svg("text", { x: 0, y: 13 }, "tracks, cuts"));
  let top = 10 + lane * laneCount;
  for (const { name, label, low, high } of measured(curves, tracks)) {
    const y = (value) => top + 34 - (32 * (Math.min(high, Math.max(low, value)) - low)) / (high - low);
    parts.push(svg("rect", { x: LEFT, y: top, width: width - LEFT, height: 36, fill: "#232832" }));
    parts.push(svg("text", { x: 0, y: top + 22 }, label));
    for (const track of tracks) parts.push(stroke(track, bridged(track[name]), y, { "stroke-width": 1.3 }));
    top += 40;
  }
  for (const time of stretch.cuts) {
    parts.push(
      svg(
        "line",
        { x1: x(time), x2: x(time), y1: 0, y2: top, stroke: "#e4e7ec", "stroke-dasharray": "3 3" },
        svg("title", {}, `cut at ${clock(time)}`),
      ),
    );
  }
  for (const [part, anchor] of [
    [0, "start"],
    [0.5, "middle"],
    [1, "end"],
  ]) {
    const time = stretch.start + part * stretch.duration;
    parts.push(svg("text", { x: x(time), y: top + 10, "text-anchor": anchor }, clock(time)));
  }
  return svg("svg", { viewBox: `0 0 ${width} ${top + 14}`, role: "img", "aria-label": "timeline" }, parts);
}
