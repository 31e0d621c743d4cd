"use strict";
// What the pages share. Only one screenful of cards is ever in the document.
// Text goes in through append(), never as markup.
const CARDS = 25;
const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
for (const video of run.videos) Object.assign(video, { tracks: [], cuts: [], ...video });
const videosByName = new Map(run.videos.map((video) => [video.video, video]));
const labels = new Map(run.people?.map((person) => [person.id, person.label]));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const clock = (seconds) => {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
};

function figure(item, colour, caption) {
  const picture = item.picture && html("img", { src: `data:image/webp;base64,${item.picture}`, alt: "" });
  return html("figure", { style: `border-color:${colour}` }, picture, html("figcaption", {}, caption));
}

function span(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds), minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const button = (text, onclick) => Object.assign(html("button", { class: "link" }, text), { onclick });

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
