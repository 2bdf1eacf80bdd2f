// A button that is pressed before the page's scripts have run is pressed again once they have.
// The browser would otherwise send its form as a GET: the answer lost, and its fields in the address.
// So is a link of a replayed page, which until then leads to the present.
{
  let pressed;
  const hold = (event) => {
    const control = event.target.closest("button, #shell[data-at] a");
    if (!control) return;
    event.preventDefault();
    event.stopPropagation();
    pressed = control;
  };
  addEventListener("click", hold, true);
  addEventListener("DOMContentLoaded", () => {
    removeEventListener("click", hold, true);
    if (!pressed?.closest("[inert]")) pressed?.click();
  });
}
