// Ctrl+Enter sends a message: in a dialog, in a thread or to the librarian. Enter alone begins a new line.

const MESSAGES = ':is(.thread, form:has([aria-keyshortcuts="Control+Enter"])) textarea';

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches(MESSAGES)) target.form.querySelector("button").click();
});
