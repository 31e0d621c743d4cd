// The page of people.
const MOST_FACES = 8, MOST_PLACES = 5;

function personCard(person) {
  const places = person.videos.map((place) => ({
    ...place, tracks: videosByName.get(place.video).tracks.filter((track) => track.person === person.id),
  }));
  // One face from each video in turn, so that a wrong merge shows at once.
  const faces = places.flatMap((place) => place.tracks.map((track, turn) => ({ track, turn, video: place.video })))
    .sort((a, b) => a.turn - b.turn).slice(0, MOST_FACES);
  const talk = (of) => (of.talk === null ? "unknown" : span(of.talk));
  const table = (some) => html("table", {},
    html("tr", { class: "quiet" }, ["Video", "On screen", "Talking", "When"].map((title) => html("th", {}, title))),
    some.map((place) => html("tr", {},
      html("td", {}, button(place.video, () => showVideo(place.video))),
      html("td", {}, span(place.seconds)), html("td", {}, talk(place)),
      html("td", {}, place.tracks.map((track) => `${clock(track.start)}-${clock(track.end)}`).join(", ")))));
  const rest = places.slice(MOST_PLACES);
  const more = rest.length && html("details", {}, html("summary", {}, count(rest.length, "more video")));
  if (more) more.addEventListener("toggle", () => more.append(table(rest)), { once: true });
  return html("article", {},
    html("h2", {}, person.label),
    html("p", { class: "quiet" },
      `id ${person.id}, on screen ${span(person.seconds)}, talking ${talk(person)}, in ${count(places.length, "video")}`),
    html("div", { class: "pictures" }, faces.map(({ track, video }) =>
      fill(figure(track, track.colour, clock(track.start)), { title: video }, []))),
    table(places.slice(0, MOST_PLACES)), more);
}

function drawPeople() {
  const words = byId("people-search").value.toLowerCase(), order = byId("people-order").value;
  const rank = (person) => (order === "videos" ? person.videos.length : person[order] ?? 0);
  const people = run.people.filter((person) => `${person.label} ${person.id}`.toLowerCase().includes(words));
  paged("people", people.sort((a, b) => rank(b) - rank(a)), personCard);
}
