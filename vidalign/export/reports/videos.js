// The page of videos.
const WIDTH = 1070, LEFT = 90;
const CURVES = [
  ["confidence", 0, 100, "confidence 0-1"],
  ["speaking", 0, 100, "speaking"],
  ["mouth", 0, 100, "mouth visible"],
  ["eyes", 0, 100, "eyes visible"],
  ["yaw", -90, 90, "yaw ±90°"],
  ["pitch", -45, 45, "pitch ±45°"],
  ["roll", -45, 45, "roll ±45°"],
];

// A path through the steps that have a value, lifting the pen over those that have none.
function line(track, values, height) {
  const step = (WIDTH - LEFT) / run.steps;
  return values.map((value, index) => {
    if (value === null) return "";
    const x = LEFT + (track.step + index + 0.5) * step, y = height(value, index);
    return `${x - step / 4},${y} ${x + step / 4},${y}`;
  }).join("|").split(/\|{2,}/).filter(Boolean).map((part) => "M" + part.replaceAll("|", " ")).join("");
}

function chart(video) {
  const parts = [], x = (time) => LEFT + ((time - video.start) / video.duration) * (WIDTH - LEFT);
  // A short video has fewer frames than steps, and an empty step between two of them is no absence.
  const sparse = Math.ceil((2 * run.steps) / video.frames);
  const bridged = (values) => values.map((value, index) =>
    value ?? values.slice(Math.max(0, index - sparse + 1), index).findLast((earlier) => earlier !== null) ?? null);
  const stroke = (track, values, height, width) =>
    svg("path", { d: line(track, bridged(values), height), fill: "none", stroke: track.colour, "stroke-width": width },
      svg("title", {}, `track ${track.id}`));
  const laneEnds = [];
  for (const track of video.tracks) {
    let lane = laneEnds.findIndex((end) => end < track.start);
    if (lane < 0) lane = laneEnds.length;
    laneEnds[lane] = track.end;
    parts.push(stroke(track, track.confidence, () => 8 + 9 * lane, 7));
    const spoken = bridged(track.speaking).map((value) => (value > 50 ? value : null));
    parts.push(svg("path", { d: line(track, spoken, () => 8 + 9 * lane), stroke: "#fff", "stroke-width": 2.5 },
      svg("title", {}, `track ${track.id} speaks`)));
  }
  parts.push(svg("text", { x: 0, y: 12 }, "tracks, cuts"));
  let top = 12 + 9 * Math.max(1, laneEnds.length);
  for (const [name, low, high, label] of CURVES) {
    if (!video.tracks.some((track) => track[name].length)) continue;
    const base = top, height = (value) => base + 34 - (32 * (Math.min(high, Math.max(low, value)) - low)) / (high - low);
    parts.push(svg("rect", { x: LEFT, y: top, width: WIDTH - LEFT, height: 36, fill: "#232832" }));
    parts.push(svg("text", { x: 0, y: top + 22 }, label));
    for (const track of video.tracks) parts.push(stroke(track, track[name], height, 1.3));
    top += 40;
  }
  for (const time of video.cuts) {
    parts.push(svg("line", { x1: x(time), x2: x(time), y1: 0, y2: top, stroke: "#e4e7ec", "stroke-dasharray": "3 3" },
      svg("title", {}, `cut at ${clock(time)}`)));
  }
  for (const [share, anchor] of [[0, "start"], [0.5, "middle"], [1, "end"]]) {
    const time = video.start + share * video.duration;
    parts.push(svg("text", { x: x(time), y: top + 10, "text-anchor": anchor }, clock(time)));
  }
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${top + 14}`, role: "img", "aria-label": "timeline" }, parts);
}

function videoCard(video) {
  const colours = new Map(video.tracks.map((track) => [track.id, track.colour]));
  const facts = () => `${video.width} × ${video.height}, ${clock(video.duration)}, ${count(video.frames, "frame")}, ` +
    `${count(video.tracks.length, "track")}, ${count(video.cuts.length, "cut")}`;
  return html("article", {},
    html("h2", {}, video.video),
    video.error && html("p", { class: video.status }, `${video.status}: ${video.error}`),
    video.note && html("p", { class: "damaged" }, video.note),
    video.frames && html("p", { class: "quiet" }, facts()),
    video.tracks.length && [
      html("div", { class: "pictures" }, video.tracks.map((track) => figure(track, track.colour,
        `#${track.id}, ${track.size} px, ${track.mean.toFixed(2)}\n${clock(track.start)}-${clock(track.end)}` +
        (track.person === null ? "" : `\n${labels.get(track.person)}`)))),
      chart(video),
      html("p", { class: "quiet" }, "Least confident moments"),
      html("div", { class: "pictures" }, video.worst.map((moment) => figure(moment, colours.get(moment.track),
        `#${moment.track}, ${moment.confidence.toFixed(2)}\n${clock(moment.time)}, frame ${moment.frame}`))),
    ]);
}

const SHOWN = { all: () => true, problems: (v) => v.error, empty: (v) => v.status !== "failed" && !v.tracks.length };
const RANK = {
  status: (video) => ["failed", "damaged", "ok"].indexOf(video.status),
  confidence: (video) => video.tracks.reduce((least, track) => Math.min(least, track.mean), 2),
  tracks: (video) => -video.tracks.length,
};

function drawVideos() {
  const words = byId("videos-search").value.toLowerCase(), rank = RANK[byId("videos-order").value];
  const videos = run.videos.filter(SHOWN[byId("videos-show").value])
    .filter((video) => video.video.toLowerCase().includes(words));
  paged("videos", videos.sort((a, b) => rank(a) - rank(b)), videoCard);
}

function showVideo(name) {
  byId("videos-search").value = name;
  byId("videos-show").value = "all";
  drawVideos();
  showPage("videos");
}
