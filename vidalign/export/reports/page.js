// What the report's pages share. Only one screenful of cards is ever in the document.
const CARDS = 25;
const run = JSON.parse(byId("data").textContent);
for (const video of run.videos) Object.assign(video, { tracks: [], cuts: [], ...video });
const videosByName = new Map(run.videos.map((video) => [video.video, video]));
const labels = new Map(run.people?.map((person) => [person.id, person.label]));

function figure(item, colour, caption) {
  const picture = item.picture && html("img", { src: `data:image/webp;base64,${item.picture}`, alt: "" });
  return html("figure", { style: `border-color:${colour}` }, picture, html("figcaption", {}, caption));
}

const button = (text, onclick) => html("button", { class: "link", onclick }, text);

function paged(page, items, card, first = 0) {
  const shown = items.slice(first, first + CARDS), last = first + shown.length;
  byId(`${page}-cards`).replaceChildren(...shown.map(card));
  byId(`${page}-place`).textContent = shown.length ? `${first + 1}-${last} of ${items.length}` : "none";
  const turn = (to) => () => {
    paged(page, items, card, to);
    byId(page).scrollIntoView();
  };
  Object.assign(byId(`${page}-previous`), { disabled: first === 0, onclick: turn(first - CARDS) });
  Object.assign(byId(`${page}-next`), { disabled: last >= items.length, onclick: turn(last) });
}

function showPage(wanted) {
  for (const page of ["videos", "people"]) {
    byId(page).hidden = page !== wanted;
    byId(`${page}-tab`).setAttribute("aria-pressed", page === wanted);
  }
}

addEventListener("DOMContentLoaded", () => {
  drawOverview();
  for (const [page, draw] of run.people ? [["videos", drawVideos], ["people", drawPeople]] : [["videos", drawVideos]]) {
    byId(page).addEventListener("input", draw);
    byId(`${page}-tab`).addEventListener("click", () => showPage(page));
    draw();
  }
  byId("tabs").hidden = !run.people;
  showPage(run.people && location.hash === "#people" ? "people" : "videos");
});
