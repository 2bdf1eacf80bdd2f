// A webhook's signing key is in one reply only, and leaves the page with its dialog.

const dialog = document.getElementById("signing-key");

function hold(key) {
  dialog.querySelector("code").textContent = key;
  dialog.querySelector("[data-copy]").dataset.copy = key;
}

document.addEventListener("replied", ({ detail }) => {
  if (!detail.signing_key) return;
  hold(detail.signing_key);
  dialog.showModal();
});
dialog.addEventListener("close", () => hold(""));
