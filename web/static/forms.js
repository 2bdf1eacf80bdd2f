// Sends each form[data-api] to the JSON API. If that fails, the error shows and the text stays.

import { readFields, showErrors } from "./fields.js";
import { refresh } from "./live.js";

const DISCARD = "This discards work in the worktree, committed or not. Go on?";
const UNREACHABLE = { detail: "Signoff did not answer. Your text is kept; try again.", code: "unreachable" };

export function enableForms() {
  document.addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (!form.dataset.api || button?.formMethod === "dialog") return;
    event.preventDefault();
    const { values, errors } = readFields(form);
    if (!button.formNoValidate && showErrors(form, errors)) return;
    const discards = "mayDiscard" in button.dataset && (values?.workspace ?? "keep") !== "keep";
    const question = discards ? DISCARD : (button.dataset.confirm ?? form.dataset.confirm);
    if (!form.sending && (!question || confirm(question))) send(form, button, { values, confirm: discards || undefined, remember: button.dataset.remember });
  });
  // Enter in a field would press the first button, which may be Approve.
  document.addEventListener("keydown", (event) => {
    const inField = event.key === "Enter" && event.target.matches("[data-decision] :is(input, select)");
    if (inField && event.target.form.querySelectorAll("[name=option]").length > 1) {
      event.preventDefault();
      event.target.form.querySelector("fieldset:not([inert]) [data-default]")?.click();
    }
  });
  document.addEventListener("replied", ({ target, detail }) => {
    const output = target.querySelector("[data-trial]");
    const steps = (detail.steps ?? []).map((step) => `$ ${step.command}\n${step.log}[exit ${step.exit_code}]\n`);
    if (output) output.textContent = [...steps, detail.works ? "It works, and is kept." : "Nothing was kept."].join("\n");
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
function bodyOf(form, button, body) {
  for (const [name, value] of new FormData(form, button)) {
    const path = name.split(".");
    const key = path.pop();
    if (value !== "") path.reduce((inner, step) => (inner[step] ??= {}), body)[key] = value;
  }
  return JSON.stringify(body);
}

async function send(form, button, more) {
  const body = bodyOf(form, button, more);
  const error = form.querySelector("[data-error]");
  const label = button.innerHTML;
  // After a call that got no reply, the same key makes trying again safe.
  if (form.unanswered?.body !== body) form.unanswered = { body, key: crypto.randomUUID() };
  form.sending = true;
  form.setAttribute("hx-morph-skip", "");
  button.textContent = button.dataset.busy ?? "Saving…";
  const response = await fetch(`/api/v1${form.dataset.api}`, {
    method: form.dataset.method ?? "POST",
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
    showErrors(form, reply.errors ?? {});
    return refresh();
  }
  for (const field of form.querySelectorAll("[data-draft]")) sessionStorage.removeItem(field.id);
  form.dispatchEvent(new CustomEvent("replied", { detail: reply, bubbles: true }));
  form.reset();
  form.closest("dialog")?.close();
  const then = button.dataset.then ?? form.dataset.then;
  if (!then) return refresh();
  if ("decision" in form.dataset) sessionStorage.setItem("answered", "yes");
  location.assign(then.replace("{id}", reply.id));
}
