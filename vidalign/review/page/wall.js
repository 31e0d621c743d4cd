// The wall of faces: likely merges, the tracks without a person, and then each person.
import { change } from "./changes.js";
import { byId, clock, count, html, span } from "./dom.js";
import { openVideo } from "./player.js";
import * as selection from "./selection.js";
import { ask } from "./server.js";
import { latestOnly, on, set, state } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const PEOPLE_BATCH = 40, FACES_BATCH = 24, MOST_MERGES = 6;
const declined = new Set(); // pairs who are not the same
const expanded = new Map(); // by person, how many faces are shown, where more were asked for
let mostPeople = PEOPLE_BATCH, lastClicked = null, marks = []; // Each mark shows whether something is selected.

async function askWall() {
  const wall = await ask("people", { search: byId("people-search").value, most_people: mostPeople, most_faces: FACES_BATCH });
  for (const card of [wall.unknown, ...wall.people].filter((one) => one && expanded.has(one.id))) {
    Object.assign(card, await ask("person", { person: card.id ?? -1, most_faces: expanded.get(card.id) }));
  }
  return wall;
}

const load = latestOnly(askWall, ({ merges, unknown, people, found }) => {
  const offered = merges.filter((merge) => !declined.has(pairOf(merge))).slice(0, MOST_MERGES);
  const section = (title, cards) => (cards.length ? [html("h2", {}, title), html("div", { class: "cards" }, cards)] : []);
  const showMore = () => load(mostPeople += PEOPLE_BATCH);
  marks = [];
  byId("wall").replaceChildren(
    ...section("Perhaps the same person", offered.map(mergeCard)),
    ...section("Tracks without a person", unknown ? [personCard(unknown)] : []),
    ...section(`${found.toLocaleString("en")} ${found === 1 ? "person" : "people"}`, people.map(personCard)),
    found > people.length ? html("button", { onclick: showMore }, "Show more people") : "",
    found || byId("people-search").value ? "" :
      html("p", { class: "quiet" }, "Select faces and name them, or let “vidalign people” group them first."));
  markSelected();
});

const pairOf = (merge) => merge.people.map(({ id }) => id).join();

function mergeCard(merge) {
  const [{ id: person }, { id: other_person }] = merge.people;
  const accept = () => change([{ action: "merge", person, other_person }], {});
  return html("article", { class: "merge" },
    html("div", { class: "pair" }, merge.people.map((card) => html("div", {}, html("h2", {}, card.label), pictures(card)))),
    html("div", { class: "buttons" },
      html("button", { disabled: state.readOnly, onclick: accept }, "Same person"),
      html("button", { onclick: () => load(declined.add(pairOf(merge))) }, "Not the same"),
      html("span", { class: "quiet" }, `likeness ${merge.likeness.toFixed(2)}`)));
}

function personCard(card) {
  const box = html("input", { type: "checkbox", onchange: () => selection.selectPerson(card, box.checked) });
  const rest = card.tracks - card.faces.length;
  const showMore = () => load(expanded.set(card.id, card.faces.length + 4 * FACES_BATCH));
  marks.push(() => { box.checked = selection.hasPerson(card); });
  return html("article", { "data-person": card.id ?? "none" },
    card.id !== null && html("label", {}, box, html("h2", {}, card.label)),
    pictures(card),
    rest && html("button", { class: "more", onclick: showMore }, `${rest.toLocaleString("en")} more`),
    html("p", { class: "quiet facts" }, `${count(card.tracks, "track")} · ${span(card.seconds)}`),
    card.id !== null && html("button", { class: "move-here", onclick: () => selection.moveTo(card) }, "Move here"));
}

function pictures(card) {
  return html("div", { class: "pictures" }, card.faces.map((face, index) => {
    face.person = card;
    const onclick = ({ shiftKey }) => {
      const from = shiftKey && lastClicked?.card === card ? lastClicked.index : index;
      selection.selectFaces(card.faces.slice(Math.min(from, index), Math.max(from, index) + 1), !selection.hasFace(face));
      lastClicked = { card, index };
    };
    const ondblclick = () => {
      set({ page: "videos" });
      openVideo(face.video, { time: face.start, track: face.track });
    };
    const figure = html("figure", { title: `${face.video} #${face.track} at ${clock(face.start)}`, onclick, ondblclick },
      thumbnail(face), html("figcaption", {}, face.video.split("/").at(-1)));
    marks.push(() => { figure.ariaSelected = selection.hasFace(face); });
    return figure;
  }));
}

function markSelected() {
  for (const mark of marks) mark();
  byId("wall").classList.toggle("selecting", !selection.isEmpty() && !state.readOnly);
  byId("selection").textContent = selection.isEmpty() ?
    "Click faces to select them, with Shift for a run, or tick a whole person. A double click plays the track." :
    `Selected: ${selection.inWords()}`;
}

let isStale = true;
on("result", () => { isStale = true; });
on("result state", () => {
  if (state.page !== "people") return;
  if (isStale) load();
  isStale = false;
  markSelected();
});
byId("people-search").oninput = () => load(mostPeople = PEOPLE_BATCH);
