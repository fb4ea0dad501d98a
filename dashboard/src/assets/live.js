// Keeps the page current, and says when it cannot.

import { morph } from "./morph.js";

const SHORTEST_WAIT = 1000;
const LONGEST_WAIT = 20000;
const PATIENCE = 8000;
/** The wait is this many times what an update cost, so that watching takes 2 % of a core. */
const THRIFT = 50;

let timer;
let latest = 0;
let shown = "";
let heard = new Date();
let cost = 0;

export function stayLive() {
  timer = setTimeout(update, SHORTEST_WAIT);
  document.addEventListener("visibilitychange", update);
}

export async function update() {
  clearTimeout(timer);
  if (document.hidden) return;
  const turn = ++latest;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
    const text = await response.text();
    if (turn !== latest) return;
    const began = performance.now();
    show(response, text);
    const served = Number(response.headers.get("server-timing")?.split("dur=")[1] ?? 0);
    cost = 0.7 * cost + 0.3 * (served + performance.now() - began);
  } catch {
    if (turn !== latest) return;
    const since = heard.toLocaleTimeString();
    announce("gone", `The coordinator is gone. This is what it showed at ${since}.`);
  }
  timer = setTimeout(update, Math.min(LONGEST_WAIT, Math.max(SHORTEST_WAIT, THRIFT * cost)));
}

function show(response, text) {
  if (response.status === 401) return announce("locked", "You are signed out.");
  if (!response.ok) return announce("stale", complaint(response, text));
  heard = new Date();
  announce("live", "");
  if (text === shown) return;
  shown = text;
  const page = parse(text);
  document.title = page.title;
  morph(document.querySelector("main"), page.querySelector("main"));
  document.dispatchEvent(new Event("updated"));
}

export function parse(text) {
  return new DOMParser().parseFromString(text, "text/html");
}

export function complaint(response, text) {
  const cause = parse(text).querySelector("#fault")?.textContent;
  return cause ?? `The coordinator does not answer (HTTP ${response.status}).`;
}

function announce(link, message) {
  document.body.dataset.link = link;
  const notice = document.querySelector("#link-message");
  if (notice.textContent !== message) notice.textContent = message;
}
