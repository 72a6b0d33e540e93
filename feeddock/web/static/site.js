"use strict";

const REFRESH_EVERY = 30_000; // milliseconds
const SOON_AFTER_AN_ACTION = [1500, 4000, 10_000];

const root = document.documentElement;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Before the page is drawn, so that it does not flash.
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
}

async function fetchPage(url) {
  const response = await fetch(url, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(20_000) });
  if (response.redirected) location.reload(); // the sign-in has ended
  if (!response.ok || response.redirected) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Live regions are replaced by their fresh selves, and the keyboard keeps its place.
const drawn = new Map();

function replaceRegion(region, fresh) {
  const focused = document.activeElement;
  const likeIt = () => all(focused.tagName, region).filter((other) => other.href === focused.href);
  const place = likeIt().indexOf(focused);
  const fromEnd = place - likeIt().length; // what comes and goes is mostly at the top
  const isTyping = all("input[type=search]", region).some((input) => input.value !== input.defaultValue);
  if (isTyping || drawn.get(region.id) === fresh.innerHTML) return;
  drawn.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  if (place >= 0) likeIt().at(fromEnd)?.focus({ preventScroll: true });
}

async function refresh() {
  if (document.hidden) return;
  try {
    const fresh = await fetchPage(location.href);
    for (const region of all("[data-live], #as-of")) replaceRegion(region, fresh.getElementById(region.id));
    one("#offline").hidden = true;
  } catch {
    one("#offline").hidden = false;
  }
}

// A long manifest is searched a stretch at a time.
async function carryOnSearching() {
  for (let link; (link = one("[data-carry-on]")) && all("#results tbody tr").length < 50; ) {
    const older = await fetchPage(link.href);
    one("#results tbody").append(...all("#results tbody tr", older));
    one("#more").replaceChildren(...one("#more", older).childNodes);
    if (one("#results tbody tr")) {
      one("#results table").hidden = false;
      one("#more .empty")?.remove();
    }
  }
}

const ticked = () => all("[data-tick]:checked");

function showTicks() {
  const count = ticked().length;
  one("[data-ticked]").textContent = count ? `${count} ticked` : "Tick all";
  one("[data-tick-all]").checked = count === all("[data-tick]").length;
  for (const button of all("[data-needs-ticks] button")) button.disabled = !count;
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const box of all("[data-tick]")) box.checked = target.checked;
  if (target.matches("[data-tick], [data-tick-all]")) showTicks();
});

document.addEventListener("formdata", ({ formData }) => {
  if (formData.has("csrf")) for (const box of ticked()) formData.append("ids", box.value);
}, true);

// A second press, while the first is under way, would decide or send twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("button[data-theme]")) switchTheme();
  if (target.closest("[data-print]")) print();
  if (target.closest("[data-back]")) history.back();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && one("#search") && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    one("#search").focus();
  }
});

addEventListener("pageshow", () => {
  for (const form of all("form[aria-busy]")) form.ariaBusy = null;
  if (one("[data-tick-all]")) showTicks();
});

document.addEventListener("DOMContentLoaded", () => {
  const section = one("#sections [aria-current]"); // a phone shows only some of them
  if (section) section.parentElement.scrollLeft = section.offsetLeft - innerWidth / 2;
  carryOnSearching();
  if (!one("[data-refresh]")) return;
  for (const region of all("[data-live]")) drawn.set(region.id, region.innerHTML);
  setInterval(refresh, REFRESH_EVERY);
  document.addEventListener("visibilitychange", refresh);
  if (one(".notice")) for (const delay of SOON_AFTER_AN_ACTION) setTimeout(refresh, delay);
});
