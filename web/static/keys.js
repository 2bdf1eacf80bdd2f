// A key presses the control whose data-key names it. Keys pause while typing, and can be off.

export function enableKeys() {
  const toggle = document.getElementById("single-keys");
  toggle.checked = !localStorage.getItem("keys-off");
  toggle.onchange = () => localStorage.setItem("keys-off", toggle.checked ? "" : "yes");
  let prefix = "";
  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest("input, textarea, select, dialog");
    if (typing && event.key === "Escape") event.target.blur();
    if (typing || !toggle.checked || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const keys = prefix + event.key;
    prefix = keys === "g" ? "g " : "";
    // A page may give a key a meaning of its own.
    if (!document.dispatchEvent(new CustomEvent("shortcut", { detail: keys, cancelable: true }))) return event.preventDefault();
    if (keys === "j" || keys === "k") return move(keys === "j" ? 1 : -1);
    if (keys === "w") return event.preventDefault(), document.querySelector("[data-decision] :is(input, select, textarea, button:enabled)")?.focus();
    const control = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
    if (!control || control.closest("[inert], .view-only form[data-api]")) return;
    event.preventDefault();
    control.matches("input, textarea") ? control.focus() : control.click();
  });
}

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const at = items.findIndex((item) => item === document.activeElement || item.ariaCurrent);
  const next = items[at < 0 ? 0 : at + step];
  next?.focus();
  if (next && "opensItself" in next.dataset) next.click();
}
