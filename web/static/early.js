// A button that is pressed before the page's scripts have run is pressed again once they have.
// The browser would otherwise send its form as a GET: the answer lost, and its fields in the address.
{
  let pressed;
  const hold = (event) => {
    const button = event.target.closest("button");
    if (!button) return;
    event.preventDefault();
    event.stopPropagation();
    pressed = button;
  };
  addEventListener("click", hold, true);
  addEventListener("DOMContentLoaded", () => {
    removeEventListener("click", hold, true);
    if (!pressed?.closest("[inert]")) pressed?.click();
  });
}
