// The open video's corrections, whenever they were made.
import { takeBack } from "./changes.js";
import { byId, count, html } from "./dom.js";
import { ask } from "./server.js";
import { latestOnly, on, state } from "./state.js";

function correctionRow({ id, text, found }) {
  const onclick = () => confirm(`Take back “${text}”? This cannot be redone.`) && takeBack(id);
  return html(
    "div",
    { class: "row" },
    html("div", {}, text, !found && html("p", { class: "damaged" }, "Its face is no longer found.")),
    html("button", { disabled: state.readOnly, onclick }, "Take back"),
  );
}

on(
  "video",
  latestOnly(
    () => (state.video ? ask("corrections", { video: state.video.name }) : []),
    (corrections) => {
      byId("corrections-count").textContent = `${count(corrections.length, "correction")} in this video`;
      byId("corrections").replaceChildren(...corrections.map(correctionRow));
    },
  ),
);
