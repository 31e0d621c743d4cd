// The page of videos.
const chart = (video, curves) => timeline(video, { steps: run.steps, width: 1070, curves });

function actionUnits(video) {
  const ontoggle = ({ target }) => target.querySelector("svg") ?? target.append(chart(video, ACTION_UNITS));
  return measured(ACTION_UNITS, video.tracks).length &&
    html("details", { ontoggle }, html("summary", { class: "quiet" }, "Action units"));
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
      chart(video, CURVES),
      actionUnits(video),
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
