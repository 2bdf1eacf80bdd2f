// Sends each form[data-api] to the JSON API. If that fails, the error shows and the text stays.

import { refresh } from "./live.js";

const UNREACHABLE = { detail: "Signoff did not answer. Your text is kept; try again.", code: "unreachable" };

export function enableForms() {
  document.addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (!form.dataset.api || button?.formMethod === "dialog") return;
    event.preventDefault();
    const question = button?.dataset.confirm ?? form.dataset.confirm;
    if (!form.sending && (!question || confirm(question))) send(form, button);
  });
  document.addEventListener("input", ({ target }) => {
    if ("draft" in target.dataset) sessionStorage.setItem(target.id, target.value);
  });
  document.addEventListener("click", ({ target }) => {
    const { opens, copy, unfolds } = target.closest("button")?.dataset ?? {};
    if (opens) document.getElementById(opens).showModal();
    if (copy) navigator.clipboard.writeText(copy);
    if (unfolds !== undefined) {
      const calls = [...document.querySelectorAll("[data-folds]")];
      const open = calls.some((call) => !call.open);
      for (const call of calls) call.open = open;
    }
  });
}

// A name such as `setup.test` is a key inside a key. An empty field is left out.
function bodyOf(form, button) {
  const body = {};
  for (const [name, value] of new FormData(form, button)) {
    const path = name.split(".");
    const key = path.pop();
    if (value !== "") path.reduce((inner, step) => (inner[step] ??= {}), body)[key] = value;
  }
  return JSON.stringify(body);
}

async function send(form, button) {
  const body = bodyOf(form, button);
  const error = form.querySelector("[data-error]");
  const label = button.innerHTML;
  // After a call that got no reply, the same key makes trying again safe.
  if (form.unanswered?.body !== body) form.unanswered = { body, key: crypto.randomUUID() };
  form.sending = true;
  form.setAttribute("hx-morph-skip", "");
  button.textContent = "Saving…";
  const response = await fetch(`/api/v1${form.dataset.api}`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "Idempotency-Key": form.unanswered.key,
      "Signoff-Proof": localStorage.getItem("proof") ?? "",
    },
    body,
  }).catch(() => null);
  const reply = response ? await response.json().catch(() => ({})) : UNREACHABLE;
  if (response) form.unanswered = null;
  button.innerHTML = label;
  form.removeAttribute("hx-morph-skip");
  form.sending = false;
  error.hidden = Boolean(response?.ok);
  if (!response?.ok) {
    error.textContent = `${reply.detail} (${reply.code})`;
    return refresh();
  }
  for (const field of form.querySelectorAll("[data-draft]")) sessionStorage.removeItem(field.id);
  form.reset();
  form.closest("dialog")?.close();
  if (!form.dataset.then) return refresh();
  if ("decision" in form.dataset) sessionStorage.setItem("answered", "yes");
  location.assign(form.dataset.then.replace("{id}", reply.id));
}
