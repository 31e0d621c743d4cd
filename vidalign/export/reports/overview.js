// The whole collection at a glance.
const SPREADS = { size: ["Face size", " px"], yaw: ["Yaw", "°"], pitch: ["Pitch", "°"], confidence: ["Confidence", ""] };

function histogram(name) {
  const { edges, seconds } = run.spread[name], [title, unit] = SPREADS[name];
  const all = seconds.reduce((sum, value) => sum + value, 0), most = Math.max(...seconds), width = 240 / seconds.length;
  const edge = (index) => `${name === "size" ? Math.round(edges[index]) : edges[index]}${unit}`;
  return all && html("div", {}, html("p", { class: "quiet" }, title),
    svg("svg", { viewBox: "0 0 240 76", role: "img", "aria-label": title },
      seconds.map((value, bar) => svg("rect",
        { x: bar * width, y: 60 - (60 * value) / most, width: width - 1, height: (60 * value) / most, fill: "#6cb6ff" },
        svg("title", {}, `${edge(bar)} to ${edge(bar + 1)}: ${((100 * value) / all).toFixed(1)} % of the faces' time`))),
      [[0, "start"], [0.5, "middle"], [1, "end"]].map(([share, anchor]) =>
        svg("text", { x: 240 * share, y: 73, "text-anchor": anchor }, edge(share * seconds.length)))));
}

function drawOverview() {
  const total = (of) => run.videos.reduce((sum, video) => sum + of(video), 0);
  const tile = (value, label) => html("div", {}, html("b", {}, value), html("p", { class: "quiet" }, label));
  const seconds = total((video) => video.duration), ofFaces = run.spread.size.seconds.reduce((a, b) => a + b);
  byId("title").textContent = document.title = `vidalign report: ${run.name}`;
  byId("totals").textContent = `${count(run.videos.length, "video")}: ` +
    ["ok", "damaged", "failed"].map((status) => `${total((video) => video.status === status)} ${status}`).join(", ") +
    `. ${count(total((video) => video.frames), "frame")}, ${count(total((video) => video.tracks.length), "track")}.`;
  fill(byId("overview"), {}, [
    tile(span(seconds), "of video"),
    tile(span(ofFaces), "of faces"),
    run.people ? tile(run.people.length.toLocaleString("en"), "people") : tile("?", "people: run vidalign people"),
    run.people ? tile(total((video) => video.tracks.filter((track) => track.person === null).length).toLocaleString("en"),
      "tracks without a person") : html("div", {}),
    Object.keys(SPREADS).map(histogram),
  ]);
  byId("terms").textContent = run.terms;
  byId("settings").textContent =
    Object.entries(run.settings).map(([name, value]) => `${name}: ${value ?? "default"}`).join(" · ");
}
