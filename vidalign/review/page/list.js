// The list of videos.
import { byId, count, html, span } from "./dom.js";
import { openName, openVideo } from "./player.js";
import { ask } from "./server.js";
import { latestOnly, on } from "./state.js";

const BATCH = 100;
let videos = [];
let found = 0;
let most = BATCH;

export const loadList = latestOnly(
  () => ask("videos", { search: byId("videos-search").value, most }),
  (answer) => {
    // A video keeps its place when it has been corrected, so that one can work down the list.
    const places = new Map(videos.map(({ video }, place) => [video, place]));
    const placeOf = ({ video }) => places.get(video) ?? places.size;
    [videos, found] = [answer.videos.sort((a, b) => placeOf(a) - placeOf(b)), answer.found];
    byId("videos-found").textContent = `${count(found, "video")}, most doubtful first`;
    byId("videos-list").replaceChildren(...videos.map(videoRow));
    if (found > videos.length) byId("videos-list").append(html("button", { onclick: showMore }, "Show more"));
    markOpen();
  },
);

function showMore() {
  most += BATCH;
  return loadList();
}

function videoRow({ video, status, error, duration, tracks, doubt }) {
  const facts = tracks ? `${count(tracks, "track")} · ${Math.round(100 * doubt)} % doubt` : "no face";
  return html(
    "div",
    { class: "row", title: video, onclick: () => openVideo(video) },
    html(
      "div",
      {},
      html("p", {}, video),
      status !== "failed" && html("p", { class: "quiet" }, `${span(duration ?? 0)} · ${facts}`),
      error && html("p", { class: `quiet ${status}` }, `${status}: ${error}`),
    ),
  );
}

function markOpen() {
  for (const row of byId("videos-list").children) row.ariaCurrent = row.title === openName();
}

export async function openNext(direction) {
  const place = videos.findIndex(({ video }) => video === openName()) + direction;
  if (place === videos.length && found > place) await showMore();
  byId("videos-list").children[place]?.scrollIntoView({ block: "nearest" });
  if (videos[place]) await openVideo(videos[place].video);
}

byId("videos-search").oninput = () => {
  [videos, most] = [[], BATCH];
  loadList();
};

byId("videos-search").onkeydown = async ({ key, target }) => {
  if (key !== "Enter") return;
  target.blur();
  await loadList();
  if (videos.length) openVideo(videos[0].video);
};
on("video", markOpen);
