// What controls do besides sending a form.

const PEEK_PX = 40;

export function enableControls() {
  document.addEventListener("click", ({ target }) => {
    const { opens, fills, copy, unfolds } = target.closest("button")?.dataset ?? {};
    if (opens) open(document.getElementById(opens), JSON.parse(fills ?? "{}"));
    if (copy) navigator.clipboard.writeText(copy);
    if (unfolds !== undefined) {
      const calls = [...document.querySelectorAll("[data-folds]")];
      const open = calls.some((call) => !call.open);
      for (const call of calls) call.open = open;
    }
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-filters] select")) target.form.requestSubmit();
  });
  document.addEventListener("formdata", ({ target, formData }) => {
    if (target.matches("[data-filters]")) for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
  document.addEventListener("paste", ({ target, clipboardData }) => {
    const input = target.form?.querySelector("[type=file]");
    if (!input || !clipboardData.files.length) return;
    const all = new DataTransfer();
    for (const file of input.files) all.items.add(file);
    for (const file of clipboardData.files) all.items.add(new File([file], `${Date.now()}-${file.name}`));
    input.files = all.files;
  });
  const strips = new ResizeObserver((resized) => resized.forEach(({ target }) => showCurrent(target)));
  for (const strip of document.querySelectorAll(".nav, .tabs")) strips.observe(strip);
  for (const field of document.querySelectorAll("[data-zone]")) field.defaultValue = Intl.DateTimeFormat().resolvedOptions().timeZone;
}

// It scrolls no further than it must, which keeps the inbox's count in view where it can.
function showCurrent(strip) {
  const current = strip.querySelector("[aria-current]");
  if (current) strip.scrollLeft += current.getBoundingClientRect().right + PEEK_PX - strip.getBoundingClientRect().right;
}

function open(dialog, values) {
  for (const field of dialog.querySelectorAll("input[hidden]")) field.value = "";
  for (const [name, value] of Object.entries(values)) dialog.querySelector("form").elements[name].value = value;
  dialog.showModal();
}
