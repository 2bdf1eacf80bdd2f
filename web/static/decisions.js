// Keeps a press that was meant for one decision from making another.

import { keepingFocus } from "./focus.js";

const GUARD_MS = 400;
const decisions = () => [...document.querySelectorAll("[data-decision]")];
const place = (form) => Math.round(form.querySelector("button").getBoundingClientRect().top);
const meaning = (button) => JSON.stringify([button.form.dataset.api, button.name, button.value]);
const buttons = () => [...document.querySelectorAll("[data-decision] button, form[data-api] button:focus")];

let changedUnasked = sessionStorage.getItem("reloaded-unasked") !== null;
sessionStorage.removeItem("reloaded-unasked");

// Whether an update removed a choice that was not made in this tab. Its key may now mean something else.
export const hasChangedUnasked = () => changedUnasked;

export function acknowledgeChange() {
  changedUnasked = false;
}

// Reloads, and leaves a note for the new page, which would not know that a field has lost the focus.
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

// Restarts the delays, because somebody who keeps pressing keys has not read what just appeared.
export function prolongGuards() {
  document.querySelectorAll("[data-decision] > fieldset[inert]").forEach(guard);
}

// A decision that has just appeared or moved cannot be pressed for a moment.
function guard(choices) {
  choices.inert = true;
  clearTimeout(choices.timer);
  choices.timer = setTimeout(() => keepingFocus(() => (choices.inert = false)), GUARD_MS);
}
