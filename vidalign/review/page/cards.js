// The wall's cards: a person's faces, and a pair who may be the same.
import { change } from "./changes.js";
import { clock, count, html, span } from "./dom.js";
import { openVideo } from "./player.js";
import * as selection from "./selection.js";
import { set, state } from "./state.js";
import { thumbnail } from "./thumbnails.js";

export const marks = []; // Each is called to show whether its face or person is selected.
let lastClicked = null;

export function mergeCard({ people, likeness }, decline) {
  const accept = () => change([{ action: "merge", person: people[0].id, other_person: people[1].id }], {});
  const pair = people.map((person) => html("div", {}, html("h2", {}, person.label), pictures(person)));
  const buttons = [
    html("button", { disabled: state.readOnly, onclick: accept }, "Same person"),
    html("button", { onclick: decline }, "Not the same"),
    html("span", { class: "quiet" }, `likeness ${likeness.toFixed(2)}`),
  ];
  return html("article", {}, html("div", { class: "pair" }, pair), html("div", { class: "buttons" }, buttons));
}

// The tracks without a person have a card too, whose id is null.
export function personCard(person, showMore) {
  const box = html("input", { type: "checkbox", onchange: () => selection.selectPerson(person, box.checked) });
  const rest = person.tracks - person.faces.length;
  marks.push(() => (box.checked = selection.hasPerson(person)));
  return html(
    "article",
    { "data-person": person.id ?? "none" },
    person.id !== null && html("label", {}, box, html("h2", {}, person.label)),
    pictures(person),
    rest && html("button", { class: "more", onclick: showMore }, `${rest.toLocaleString("en")} more`),
    html("p", { class: "quiet facts" }, `${count(person.tracks, "track")} · ${span(person.seconds)}`),
    person.id !== null && html("button", { class: "move-here", onclick: () => selection.moveTo(person) }, "Move here"),
  );
}

function pictures(person) {
  const figures = person.faces.map((face, index) => faceFigure(Object.assign(face, { person }), index));
  return html("div", { class: "pictures" }, figures);
}

function faceFigure(face, index) {
  const { person, video, track, start } = face;
  const onclick = ({ shiftKey }) => {
    const from = shiftKey && lastClicked?.person === person ? lastClicked.index : index;
    const run = person.faces.slice(Math.min(from, index), Math.max(from, index) + 1);
    selection.selectFaces(run, !selection.hasFace(face));
    lastClicked = { person, index };
  };
  const ondblclick = () => {
    set({ page: "videos" });
    openVideo(video, { time: start, track });
  };
  const figure = html("figure", { title: `${video} #${track} at ${clock(start)}`, onclick, ondblclick });
  figure.append(thumbnail(face), html("figcaption", {}, video.split("/").at(-1)));
  marks.push(() => (figure.ariaSelected = selection.hasFace(face)));
  return figure;
}
