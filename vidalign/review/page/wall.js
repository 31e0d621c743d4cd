// The wall of faces: likely merges, the tracks without a person, and then each person.
import { marks, mergeCard, personCard } from "./cards.js";
import { byId, html } from "./dom.js";
import * as selection from "./selection.js";
import { ask } from "./server.js";
import { latestOnly, on, state } from "./state.js";

const PEOPLE_BATCH = 40;
const FACES_BATCH = 24;
const MOST_MERGES = 6;
const HOW_TO_SELECT =
  "Click faces to select them, with Shift for a run, or tick a whole person. A double click plays the track.";
const NOBODY_YET = "Select faces and name them, or let “vidalign people” group them first.";
const declined = new Set(); // pairs who are not the same
const expanded = new Map(); // by person, how many faces are shown, where more were asked for
let mostPeople = PEOPLE_BATCH;
let isStale = true;

const pairOf = (merge) => merge.people.map(({ id }) => id).join();
const section = (title, cards) => (cards.length ? [html("h2", {}, title), html("div", { class: "cards" }, cards)] : []);

async function askWall() {
  const search = byId("people-search").value;
  const wall = await ask("people", { search, most_people: mostPeople, most_faces: FACES_BATCH });
  for (const person of [wall.unknown, ...wall.people].filter((one) => one && expanded.has(one.id))) {
    Object.assign(person, await ask("person", { person: person.id ?? -1, most_faces: expanded.get(person.id) }));
  }
  return wall;
}

const load = latestOnly(askWall, ({ merges, unknown, people, found }) => {
  const offered = merges.filter((merge) => !declined.has(pairOf(merge))).slice(0, MOST_MERGES);
  const offer = (merge) => mergeCard(merge, () => decline(merge));
  const card = (person) => personCard(person, () => showMoreFaces(person));
  const wall = byId("wall");
  marks.length = 0;
  wall.replaceChildren(
    ...section("Perhaps the same person", offered.map(offer)),
    ...section("Tracks without a person", unknown ? [card(unknown)] : []),
    ...section(`${found.toLocaleString("en")} ${found === 1 ? "person" : "people"}`, people.map(card)),
  );
  if (found > people.length) wall.append(html("button", { onclick: showMorePeople }, "Show more people"));
  if (!found && !byId("people-search").value) wall.append(html("p", { class: "quiet" }, NOBODY_YET));
  markSelected();
});

function decline(merge) {
  declined.add(pairOf(merge));
  load();
}

function showMoreFaces(person) {
  expanded.set(person.id, person.faces.length + 4 * FACES_BATCH);
  load();
}

function showMorePeople() {
  mostPeople += PEOPLE_BATCH;
  load();
}

function markSelected() {
  for (const mark of marks) mark();
  byId("wall").classList.toggle("selecting", !selection.isEmpty() && !state.readOnly);
  byId("selection").textContent = selection.isEmpty() ? HOW_TO_SELECT : `Selected: ${selection.inWords()}`;
}

on("result", () => {
  isStale = true;
  if (state.page !== "people") selection.clear(); // Its tracks may have been changed out of sight.
});

on("result state", () => {
  if (state.page !== "people") return;
  if (isStale) load();
  isStale = false;
  markSelected();
});

byId("people-search").oninput = () => {
  mostPeople = PEOPLE_BATCH;
  load();
};
