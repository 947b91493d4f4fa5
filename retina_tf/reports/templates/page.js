"use strict";
const { places, sheets } = JSON.parse(document.getElementById("data").textContent);
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const stage = one("#stage"), pane = one("#wipe .pane"), split = one("#split");
const SHOWN = 112; // of the photograph's pixels across a pane, at first
const KEY_STEP = 40; // screen pixels

// Every pane shows the sheet's point (x, y) at its centre, with `zoom` screen pixels to a pixel.
let current = 0, x = 0, y = 0, zoom = 1;
const place = () => places[current];
const sheet = () => sheets[place().sheet];
const fitting = () => Math.min(pane.clientWidth / sheet().size[0], pane.clientHeight / sheet().size[1]);

function draw() {
  const { size, whole, left: sheetLeft, top: sheetTop } = sheet();
  x = clamp(x, 0, size[0]);
  y = clamp(y, 0, size[1]);
  const left = Math.round(pane.clientWidth / 2 - x * zoom);
  const top = Math.round(pane.clientHeight / 2 - y * zoom);
  const values = {
    left: `${left}px`, top: `${top}px`, zoom,
    split: `${Math.round((pane.clientWidth * split.value) / 100)}px`,
    x: `${left + place().x * zoom}px`, y: `${top + place().y * zoom}px`,
    ring: `${Math.max(2 * place().radius * zoom, 20)}px`,
    rendering: zoom * devicePixelRatio < 1 ? "auto" : "pixelated",
  };
  for (const [name, value] of Object.entries(values)) stage.style.setProperty(`--${name}`, value);
  one("#zoom").value = `${Math.round(100 * zoom)}%`;
  const span = (start, length, axis, offset) => {
    const [from, to] = [-start, length - start].map((edge) => clamp(edge / zoom, 0, size[axis]));
    return [offset + from, to - from].map((pixels) => `${(100 * pixels) / whole[axis]}%`);
  };
  const box = one("#map i").style;
  [box.left, box.width] = span(left, pane.clientWidth, 0, sheetLeft);
  [box.top, box.height] = span(top, pane.clientHeight, 1, sheetTop);
}

function showPictures() {
  const view = one("[name=view]:checked").value;
  stage.classList.toggle("red-free", view === "red-free");
  for (const name of ["beside", "marked"]) stage.classList.toggle(name, one(`#${name}`).checked);
  for (const image of all("[data-shows]")) {
    const { pictures } = sheet(), name = image.dataset.shows;
    const source = (view === "stretched" && pictures[`${name}_stretched`]) || pictures[name];
    if (image.source !== source) image.src = image.source = source;
  }
  draw();
}

function choose(number) {
  const hadFocus = one("#places").contains(document.activeElement);
  current = clamp(number, 0, places.length - 1);
  all("#places button").forEach((button, index) => {
    button.setAttribute("aria-current", index === current);
    button.tabIndex = index === current ? 0 : -1;
  });
  const button = one("[aria-current=true]");
  button.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (hadFocus) button.focus();
  const { name, note, column, row, score, before, after } = place();
  const levels = (value) => `${Math.abs(value).toFixed(1)} levels ${value < 0 ? "darker" : "brighter"}`;
  one("#name").textContent = `${current + 1}. ${name}`;
  one("#where").textContent = [note, `x ${column}, y ${row} in the original`].filter(Boolean).join(" · ");
  one("#measures").textContent = score
    ? `Score ${score.toFixed(1)}. This point was ${levels(before)} than its surroundings, and is now ${levels(after)}.`
    : "Nothing lesion-sized was removed within the camera's field.";
  one("#gain").textContent = `×${sheet().gain}`;
  one("#map img").src = sheet().overview;
  showPictures();
  goHome();
}

function goHome() {
  const span = Math.max(SHOWN * place().scale, 8 * place().radius);
  zoom = Math.max(Math.round(pane.clientWidth / span), Math.ceil(fitting()), 1);
  const [halfWidth, halfHeight] = [pane.clientWidth, pane.clientHeight].map((side) => side / zoom / 2);
  const within = (at, half, side) => (2 * half > side ? side / 2 : clamp(at, half, side - half));
  x = within(place().x, halfWidth, sheet().size[0]);
  y = within(place().y, halfHeight, sheet().size[1]);
  draw();
}

function showAll() {
  [x, y] = sheet().size.map((side) => side / 2);
  zoom = fitting();
  draw();
}

// The point that lies (across, down) from a pane's centre stays where it is.
function zoomBy(factor, across = 0, down = 0) {
  const next = clamp(zoom * factor, Math.min(fitting(), 1), Math.max(fitting(), 48));
  x += across / zoom - across / next;
  y += down / zoom - down / next;
  zoom = next;
  draw();
}

function pan(across, down) {
  x += across / zoom;
  y += down / zoom;
  draw();
}

function slideTo(percent) {
  split.value = percent;
  draw();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function listPlaces() {
  places.forEach(({ name, score, thumbnails }, number) => {
    const pictures = thumbnails.map((src) => element("img", { src, alt: "" }));
    const title = element("b", {}, `${number + 1}. Score ${score.toFixed(1)}`);
    const words = element("span", {}, title, element("small", {}, name.split(/[\\/]/).pop()));
    const button = element("button", { title: name, onclick: () => choose(number) }, ...pictures, words);
    one("#places").append(element("li", {}, button));
  });
}

function followPointer(target) {
  let last;
  target.onpointerdown = (event) => {
    if (event.button !== 0) return;
    target.setPointerCapture(event.pointerId);
    last = { x: event.clientX, y: event.clientY, slides: event.target.id === "divider" };
  };
  target.onpointermove = (event) => {
    if (!target.hasPointerCapture(event.pointerId)) return;
    const box = target.getBoundingClientRect();
    if (last.slides) slideTo((100 * (event.clientX - box.left)) / box.width);
    else pan(last.x - event.clientX, last.y - event.clientY);
    Object.assign(last, { x: event.clientX, y: event.clientY });
  };
  target.addEventListener("wheel", (event) => {
    event.preventDefault();
    const box = target.getBoundingClientRect();
    const across = event.clientX - box.left - box.width / 2, down = event.clientY - box.top - box.height / 2;
    zoomBy(2 ** (-clamp(event.deltaY, -120, 120) / 300), across, down);
  }, { passive: false });
}

const press = (selector) => () => one(selector).click();
const KEYS = {
  n: press("#next"), p: press("#previous"), 0: goHome, a: showAll,
  "+": press("#in"), "=": press("#in"), "-": press("#out"), b: press("#beside"), m: press("#marked"),
  c: press("[value=colour]"), r: press("[value=red-free]"), s: press("[value=stretched]"),
  f: () => slideTo(split.value > 50 ? 0 : 100),
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const [across, down] = ARROWS[event.key] ?? [], action = KEYS[event.key.toLowerCase()];
  if (action) action();
  else if (across === undefined) return;
  else if (event.target.closest(".pane")) pan(KEY_STEP * across, KEY_STEP * down);
  else if (event.target.closest("#places")) choose(current + across + down);
  else return;
  event.preventDefault();
}

if (places.length) {
  one("#viewer").hidden = false;
  listPlaces();
  all(".pane").forEach(followPointer);
  one("#previous").onclick = () => choose(current - 1);
  one("#next").onclick = () => choose(current + 1);
  one("#in").onclick = () => zoomBy(2);
  one("#out").onclick = () => zoomBy(1 / 2);
  one("#home").onclick = goHome;
  one("#fit").onclick = showAll;
  one("#tools").onchange = showPictures;
  split.oninput = draw;
  document.onkeydown = onKey;
  choose(0);
  new ResizeObserver(draw).observe(pane);
}
