// Sends changes, one after another, and keeps the page up to date with the result.
import { byId } from "./dom.js";
import { reloadVideo } from "./player.js";
import { ask, post } from "./server.js";
import { emit, say, set, state } from "./state.js";

const POLL_SECONDS = 2;
let queue = Promise.resolve();
let version = null;

// Each request is a row of `vidalign correct`. `editions` has each of their videos as it was shown.
export const change = (requests, editions) => send("apply", () => ({ requests, editions }));
export const undo = () => send("undo");
export const redo = () => send("redo");
export const takeBack = (correction) => send("take_back", () => ({ correction }));

export function changeVideo(request) {
  const { name, edition } = state.video;
  // An earlier change of ours may still be on its way. It gives a new edition, but shifts no id.
  const editions = () => ({ [name]: state.video?.name === name ? state.video.edition : edition });
  return send("apply", () => ({ requests: [{ video: name, ...request }], editions: editions() }));
}

// Gives the server's answer, or null if nothing was changed.
function send(kind, values = () => ({})) {
  set({ saving: state.saving + 1 });
  byId("saved").textContent = "Saving…";
  return (queue = queue.then(async () => {
    const answer = await post(kind, values()).catch((error) => say(error.message, "failed"));
    if (Number.isInteger(answer?.track) && answer.video === state.video?.name) state.track = answer.track;
    await refresh();
    if (answer) say(answer.said);
    set({ saving: state.saving - 1 });
    if (!state.saving) byId("saved").textContent = answer ? "Saved" : "Not saved";
    return answer ?? null;
  }));
}

export async function refresh() {
  let notice;
  try {
    const [now, history] = await Promise.all([ask("state"), ask("history")]);
    notice = now.notice;
    byId("title").textContent = document.title = `vidalign review: ${now.name}`;
    set({ readOnly: now.read_only, history });
    if (now.version !== version) {
      version = now.version;
      await reloadVideo();
      emit("result");
    }
  } catch (error) {
    notice = error.message;
  }
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
}

async function followOtherJobs() {
  const before = state.video;
  if (!state.saving && !document.hidden) await (queue = queue.then(refresh));
  if (before && !state.saving && before.name === state.video?.name && before.edition !== state.video.edition) {
    say("Another job has changed this video. It is shown as it is now.", "damaged");
    byId("naming").close();
  }
  setTimeout(followOtherJobs, 1000 * POLL_SECONDS);
}

setTimeout(followOtherJobs, 1000 * POLL_SECONDS);
addEventListener("beforeunload", (event) => state.saving && event.preventDefault());
