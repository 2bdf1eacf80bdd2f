// A key presses the control whose data-key names it. Keys pause while typing, and can be off.
// They also pause when the page has changed under the person, until Escape or a click.

import { acknowledgeChange, guardDecisions, hasChangedUnasked, prolongGuards } from "./decisions.js";
import { FIELD, hasLostField, leaveField } from "./focus.js";

const LOST_FIELD = "The field that you were typing in has gone, so keys are paused. Press Esc or click to go on.";
const CHANGED = "What this page asks has changed, so keys answer nothing. Look at what is asked now, then press Esc or click.";
const notice = document.getElementById("keys-paused");

export function enableKeys() {
  const toggle = document.getElementById("single-keys");
  toggle.checked = !localStorage.getItem("keys-off");
  toggle.onchange = () => localStorage.setItem("keys-off", toggle.checked ? "" : "yes");
  let prefix = "";
  document.addEventListener("keydown", pause, true);
  document.addEventListener("pointerdown", () => (acknowledgeChange(), explain("")), true);
  document.addEventListener("focusin", ({ target }) => target.matches(FIELD) && explain(""));
  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest(`${FIELD}, dialog[open]`);
    if (typing && event.key === "Escape") event.target.blur();
    if (typing || !toggle.checked || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // Only Shift makes a capital. Caps Lock must not turn "allow once" into a grant.
    const key = /^[a-z]$/i.test(event.key) ? event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]() : event.key;
    const keys = prefix + key;
    prefix = keys === "g" ? "g " : "";
    // A page may give a key a meaning of its own.
    if (!document.dispatchEvent(new CustomEvent("shortcut", { detail: keys, cancelable: true }))) return event.preventDefault();
    if (keys === "j" || keys === "k") return move(keys === "j" ? 1 : -1);
    if (keys === "w") return event.preventDefault(), document.querySelector("[data-decision] :is(input, select, textarea, button:enabled)")?.focus();
    const control = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
    if (!control || control.closest("[inert], .view-only form[data-api]")) return;
    event.preventDefault();
    if (sends(control) && hasChangedUnasked()) return explain(CHANGED);
    control.matches("input, textarea") ? control.focus() : control.click();
  });
}

const sends = (control) => control.matches("form[data-api] button") && control.type === "submit";

// This handler runs before all other handlers, and before the browser presses a focused button for Enter or Space.
// One Escape ends one pause: the Escape that was meant to leave a field says nothing of a new request.
function pause(event) {
  const { key, target } = event;
  if (key === "Escape") {
    if (hasLostField() || target.matches(FIELD)) leaveField();
    else acknowledgeChange();
    return explain("");
  }
  const isPress = key === "Enter" || key === " ";
  const isTyped = isPress || (key.length === 1 && !event.ctrlKey && !event.metaKey && !event.altKey);
  if (!isTyped || target.matches(FIELD)) return;
  prolongGuards();
  const reason = hasLostField() ? LOST_FIELD : isPress && sends(target) && hasChangedUnasked() ? CHANGED : "";
  if (!reason) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  explain(reason);
}

function explain(text) {
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
}

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const at = items.findIndex((item) => item === document.activeElement || item.ariaCurrent);
  const next = items[at < 0 ? 0 : at + step];
  next?.focus();
  if (!next || !("opensItself" in next.dataset)) return;
  guardDecisions(); // Until the next request has loaded, a key would still answer this one.
  next.click();
}
