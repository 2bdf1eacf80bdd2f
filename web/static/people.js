// What the account and team pages do beyond sending their forms, such as showing a secret once.

const once = document.getElementById("once");

function fill(secret) {
  once.querySelector("code").textContent = once.querySelector("[data-copy]").dataset.copy = secret;
}

document.addEventListener("replied", ({ target: form, detail: reply }) => {
  const saved = form.querySelector("[data-saved]");
  if (saved) saved.textContent = saved.dataset.saved;
  if (!reply[form.dataset.once]) return;
  form.closest("dialog")?.close();
  fill(reply[form.dataset.once]);
  once.showModal();
});
once?.addEventListener("close", () => fill(""));

document.addEventListener("input", ({ target }) => {
  target.form?.querySelector("[data-saved]")?.replaceChildren();
  // At least one box must be ticked, because the API takes a missing list to mean everything.
  const ticks = target.closest("[data-at-least-one]");
  ticks?.querySelector("input").setCustomValidity(ticks.querySelector(":checked") ? "" : ticks.dataset.atLeastOne);
});
