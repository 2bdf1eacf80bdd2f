// Comments that are being written. Each keeps the trees that were on the screen when it began.

import { discard, restoreDrafts, shelfKey } from "../drafts.js";
import { finishWith } from "../focus.js";
import { all, fold, pathOf, run } from "./files.js";
import { place, tidy } from "./threads.js";

const FIELDS = ["base", "tree", "path", "side", "line"];
const shelf = () => shelfKey("composers", run());
const begun = () => JSON.parse(sessionStorage.getItem(shelf()) ?? "{}");
const trees = () => document.querySelector(".changes").dataset;

// Returns the line number's cell that a comment on this cell belongs to. An unchanged line uses its new number.
export function numberOf(cell) {
  const row = cell.closest("tr");
  const isRemoved = cell.matches(".del") || row.matches(".del");
  return row.querySelector(isRemoved ? "[data-old]" : "[data-new]");
}

export function compose(number) {
  const file = number.closest(".file");
  const side = number.dataset.old ? "old" : "new";
  const code = all(".code", number.parentElement).at(side === "old" ? 0 : -1);
  const { base, tree } = trees();
  const anchor = { base, tree, path: pathOf(file, side), side, line: number.dataset[side], quote: code.textContent.trim().slice(0, 500) };
  const id = `comment-${run()}-${FIELDS.map((name) => encodeURIComponent(anchor[name])).join("-")}`;
  sessionStorage.setItem(shelf(), JSON.stringify({ ...begun(), [id]: anchor }));
  fold(file, false);
  placeComposers();
  document.getElementById(id).focus();
}

export function placeComposers() {
  for (const [id, anchor] of Object.entries(begun())) {
    const holder = anchor.side === "old" ? "base" : "tree";
    const isOnScreen = anchor[holder] === trees()[holder];
    place(document.getElementById(id)?.form ?? build(id, anchor), { ...anchor, line: isOnScreen && anchor.line });
  }
  restoreDrafts();
}

function build(id, anchor) {
  const form = document.importNode(document.getElementById("composer").content.firstElementChild, true);
  for (const name of FIELDS) form.elements[name].value = anchor[name];
  form.elements.text.id = id;
  form.dataset.side = anchor.side;
  form.querySelector("figcaption small").textContent = `${anchor.path}, line ${anchor.line}, as it was when you began`;
  form.querySelector("pre").textContent = anchor.quote;
  return form;
}

function close(form) {
  const { id } = form.elements.text;
  const { [id]: _, ...others } = begun();
  sessionStorage.setItem(shelf(), JSON.stringify(others));
  discard(form);
  finishWith(form);
  const room = form.closest(".discussion");
  const number = room && numberOf(room.previousElementSibling.lastElementChild);
  form.remove();
  tidy(room);
  if (number) pick(number);
}

export function pick(number) {
  number.tabIndex = -1;
  number.focus();
}

export function enableComposers() {
  document.addEventListener("click", ({ target }) => {
    if (target.matches(".diff :is(.n, .m)")) compose(numberOf(target));
    if (target.matches("[data-cancel]")) close(target.form);
  });
  document.addEventListener("replied", ({ target }) => target.matches("[data-composer]") && close(target));
  document.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape" && target.matches("[data-composer] textarea") && !target.value) close(target.form);
  });
}
