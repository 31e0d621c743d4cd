// Starts the page, at the video and time that its address names, or else at the most doubtful video.
import { refresh } from "./changes.js";
import "./corrections.js";
import { byId } from "./dom.js";
import "./keys.js";
import { loadList, openNext } from "./list.js";
import { goTo, openVideo } from "./player.js";
import "./scrubber.js";
import { post } from "./server.js";
import { on, say, state } from "./state.js";
import "./strip.js";
import "./wall.js";

const REMEMBER_MS = 400; // A browser refuses to have its address changed at the rate of frames.
const WARM_UP_MS = 1000; // after the first frame, when the model is loaded for the first correction
let remembering;

addEventListener("unhandledrejection", ({ reason }) => say(reason.message, "failed"));

on("state", () => {
  for (const page of ["videos", "people"]) byId(page).hidden = page !== state.page;
  if (state.playing && state.page !== "videos") goTo(state.row);
});

on("frame", () => {
  const place = new URLSearchParams({ video: state.video.name, time: state.video.times[state.shown.row] });
  clearTimeout(remembering);
  remembering = setTimeout(() => history.replaceState(null, "", `#${place}`), REMEMBER_MS);
});

const asked = new URLSearchParams(location.hash.slice(1));
await Promise.all([refresh(), loadList()]);
on("result", loadList);
if (asked.has("video")) await openVideo(asked.get("video"), { time: Number(asked.get("time")) });
else await openNext(1);
setTimeout(() => post("warm_up"), WARM_UP_MS);
