// What a person has entered and not yet sent. It outlasts live updates and reloads, in this tab.
// A form that has a [data-draft] field keeps all its fields, except secrets and files.

import { isChanged, isTick } from "./body.js";

const KEPT = "select, textarea:not(.secret), input:not([type=password], [type=file], [type=hidden], [hidden])";
const account = document.getElementById("shell").dataset.account;

export const shelfKey = (...parts) => JSON.stringify([account, ...parts]);

// The route names the Run, task or request, so two forms never share a field's identity.
export function identityOf(field) {
  const name = field.id || [field.form?.id, field.name, field.closest("[data-path]")?.id];
  return JSON.stringify([field.form?.dataset.api, name, field.type, isTick(field) && field.value]);
}

const keyOf = (field) => shelfKey("draft", identityOf(field));
const keptIn = (form) => (form?.matches(":has([data-draft]):not([data-no-draft])") ? [...form.querySelectorAll(KEPT)] : []);

export const hasDraft = (field) => sessionStorage.getItem(keyOf(field)) !== null;

export function enableDrafts() {
  // All fields are saved, because a radio button is unticked with no event of its own.
  document.addEventListener("input", ({ target }) => {
    for (const field of keptIn(target.form)) {
      if (isChanged(field)) sessionStorage.setItem(keyOf(field), isTick(field) ? field.checked : field.value);
      else sessionStorage.removeItem(keyOf(field));
    }
  });
}

export function restoreDrafts() {
  for (const field of [...document.querySelectorAll("form")].flatMap(keptIn)) {
    const draft = sessionStorage.getItem(keyOf(field));
    if (draft === null || isChanged(field)) continue;
    if (isTick(field)) field.checked = draft === "true";
    else if (!field.options || [...field.options].some((option) => option.value === draft)) field.value = draft;
    // A choice that will be sent must not lie folded away.
    field.closest("form details")?.setAttribute("open", "");
  }
}

// Puts the form back as it was served, after it has been sent or cancelled.
export function discard(form) {
  for (const field of keptIn(form)) sessionStorage.removeItem(keyOf(field));
  form.reset();
  form.querySelector("[data-error]")?.setAttribute("hidden", "");
}
