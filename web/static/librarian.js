// Counts on from the seconds that the server gave, so this machine's clock need not be right.

function tick() {
  for (const timer of document.querySelectorAll("[data-elapsed]")) {
    timer.began ??= Date.now() - timer.dataset.elapsed * 1000;
    const seconds = Math.max(0, Math.floor((Date.now() - timer.began) / 1000));
    timer.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
}

tick();
setInterval(tick, 500);
document.addEventListener("updated", tick);
