// Puts each thread under its line. Failing that, at the top of its file, or after all the files.

import { hasDraft, restoreDrafts } from "../drafts.js";
import { all, fileAt, fold } from "./files.js";

const sources = new WeakMap();

export function place(element, { path, side, line }) {
  const file = fileAt(path, side);
  const row = line && file?.querySelector(`[data-${side}="${line}"]`)?.closest("tr");
  const home = row ? roomUnder(row) : (file ?? document.getElementById("elsewhere")).querySelector("[data-unplaced]");
  if (element.parentElement === home) return;
  const left = element.closest(".discussion");
  home.append(element);
  tidy(left);
}

export function tidy(room) {
  if (room && !room.querySelector(".thread")) room.remove();
}

function roomUnder(row) {
  if (!row.nextElementSibling?.matches(".discussion")) {
    const room = row.parentElement.insertRow(row.sectionRowIndex + 1);
    room.className = "discussion";
    room.insertCell().colSpan = row.closest("table").querySelectorAll("col").length;
  }
  return row.nextElementSibling.firstElementChild;
}

export function placeThreads() {
  const open = new Map();
  for (const source of document.getElementById("threads").content.children) {
    const { at, side, line, thread: state } = source.dataset;
    const shown = document.getElementById(source.id);
    const thread = shown ?? document.importNode(source, true);
    if (thread.dataset.thread !== state || !shown) thread.open = state === "open" || hasDraft(thread.querySelector("[data-draft]"));
    place(thread, { path: decodeURIComponent(at), side, line });
    if (shown && sources.get(thread) !== source.outerHTML) {
      htmx.swap({ text: source.outerHTML, target: thread, sourceElement: thread, swap: "outerMorph" });
    }
    sources.set(thread, source.outerHTML);
    const path = thread.closest(".file")?.dataset.path ?? at;
    if (state === "open") open.set(path, (open.get(path) ?? 0) + 1);
  }
  for (const link of all("[data-file]")) count(link, open.get(link.dataset.file));
  restoreDrafts();
}

function count(link, threads) {
  link.querySelector(".status")?.remove();
  if (!threads) return;
  link.append(document.getElementById("thread-count").content.cloneNode(true));
  link.querySelector("b").textContent = threads;
}

export function find(id) {
  const thread = document.getElementById(id);
  if (!thread) return;
  if (thread.closest(".file")) fold(thread.closest(".file"), false);
  thread.open = true;
  thread.querySelector("summary").focus({ preventScroll: true });
  thread.scrollIntoView({ block: "center" });
}

export function enableThreads() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-finds]");
    if (!link) return;
    event.preventDefault();
    history.replaceState(null, "", link.hash);
    find(link.hash.slice(1));
  });
}
