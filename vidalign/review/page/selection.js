// The faces and people that are selected on the wall, and what can be done to them.
import { change } from "./changes.js";
import { count } from "./dom.js";
import { askName } from "./naming.js";
import { set } from "./state.js";

const faces = new Map();
const people = new Map(); // A face has its `person`, which is a card of the wall.
const keyOf = ({ video, track }) => `${track} ${video}`;

export const hasFace = (face) => faces.has(keyOf(face)) || people.has(face.person.id);
export const hasPerson = (person) => people.has(person.id);
export const isEmpty = () => !faces.size && !people.size;

export function selectFaces(some, selected) {
  for (const face of some) {
    if (people.delete(face.person.id)) for (const other of face.person.faces) faces.set(keyOf(other), other);
    if (selected) faces.set(keyOf(face), face);
    else faces.delete(keyOf(face));
  }
  set({});
}

export function selectPerson(person, selected) {
  for (const [key, face] of faces) if (face.person.id === person.id) faces.delete(key);
  if (selected) people.set(person.id, person);
  else people.delete(person.id);
  set({});
}

export function clear() {
  faces.clear();
  people.clear();
  set({});
}

export const inWords = () =>
  [
    people.size && `${people.size} whole ${people.size === 1 ? "person" : "people"}`,
    faces.size && count(faces.size, "track"),
  ]
    .filter(Boolean)
    .join(" and ");

async function apply(forPerson, forFace) {
  const requests = [
    ...[...people.values()].map(forPerson),
    ...[...faces.values()].map((face) => ({ video: face.video, track: face.track, ...forFace })),
  ];
  const editions = Object.fromEntries([...faces.values()].map(({ video, edition }) => [video, edition]));
  if (await change(requests.filter(Boolean), editions)) clear();
}

export async function name() {
  const [given] = await askName(`Name ${inWords()}`, people.size === 1 ? [...people.values()][0].name : "");
  if (given) await apply(({ id }) => ({ action: "name", name: given, person: id }), { action: "name", name: given });
}

export const moveTo = (target) =>
  apply(({ id }) => id !== target.id && { action: "merge", person: target.id, other_person: id }, {
    action: "move",
    person: target.id,
  });

// The selected people, and those of the selected faces. One with a name comes first, or else the longest seen.
export function involved() {
  const all = new Map([...people, ...[...faces.values()].map(({ person }) => [person.id, person])]);
  all.delete(null);
  return [...all.values()].sort((a, b) => !a.name - !b.name || b.seconds - a.seconds);
}

export function merge() {
  const everyone = involved();
  for (const person of everyone) selectPerson(person, true);
  return moveTo(everyone[0]);
}

export const moveToNewPerson = () => apply(() => null, { action: "move" });
export const drop = () => apply(() => null, { action: "drop" });
export const hasOnlyFaces = () => faces.size > 0 && !people.size;
