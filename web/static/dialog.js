// Ctrl+Enter sends a dialog's message. Enter alone begins a new line.

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target: { form } }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && form?.id === "send-message") form.requestSubmit(form.querySelector("button"));
});
