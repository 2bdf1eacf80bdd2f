// Keeps a press that was meant for one decision from making another.

import { keepingFocus } from "./focus.js";

const GUARD_MS = 400;
const decisions = () => [...document.querySelectorAll("[data-decision]")];
const place = (form) => Math.round(form.querySelector("button").getBoundingClientRect().top);
const meaning = (button) => JSON.stringify([button.form.dataset.api, button.name, button.value]);
const buttons = () => [...document.querySelectorAll("[data-decision] button, form[data-api] button:focus")];

let changedUnasked = sessionStorage.getItem("reloaded-unasked") !== null;
sessionStorage.removeItem("reloaded-unasked");

// Whether a choice has gone that was not made in this tab. The same key may now mean something else.
export const hasChangedUnasked = () => changedUnasked;

export function acknowledgeChange() {
  changedUnasked = false;
}

// A reload takes the focus from a field, and the new page would not know it.
export function reloadUnasked() {
  sessionStorage.setItem("reloaded-unasked", "yes");
  location.reload();
}

export async function guardingDecisions(change) {
  const places = new Map(decisions().map((form) => [form.id, place(form)]));
  const before = buttons().map((button) => ({ form: button.form, meant: meaning(button) }));
  await change();
  const offered = new Set([...document.querySelectorAll("form[data-api] button")].map(meaning));
  changedUnasked ||= before.some(({ form, meant }) => !offered.has(meant) && !form.isSentHere);
  for (const form of decisions()) if (places.get(form.id) !== place(form)) guard(form.querySelector(":scope > fieldset"));
}

export function guardDecisions() {
  for (const form of decisions()) guard(form.querySelector(":scope > fieldset"));
}

// Whoever goes on pressing keys has not stopped to read what has just appeared.
export function prolongGuards() {
  document.querySelectorAll("[data-decision] > fieldset[inert]").forEach(guard);
}

// A decision that has just appeared or moved cannot be pressed for a moment.
function guard(choices) {
  choices.inert = true;
  clearTimeout(choices.timer);
  choices.timer = setTimeout(() => keepingFocus(() => (choices.inert = false)), GUARD_MS);
}
