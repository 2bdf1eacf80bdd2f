// A request's fields: their typed values, and each error beside its own field.

const READERS = {
  string: (text) => text,
  enum: (text) => text,
  boolean: (text) => text === "true",
  number: (text) => (Number.isFinite(Number(text)) ? Number(text) : fail("This must be a number.")),
  json(text) {
    try {
      return JSON.parse(text);
    } catch {
      return fail("This must be JSON.");
    }
  },
};

function fail(message) {
  throw new Error(message);
}

function read(control) {
  const { type, each } = control.dataset;
  if (type === "choices") {
    const ticked = [...control.querySelectorAll(":checked")].map((box) => box.value);
    return ticked.length ? ticked : undefined;
  }
  if (!control.value.trim()) return undefined;
  if (type !== "lines") return READERS[type](control.value);
  return control.value.split("\n").filter((line) => line.trim()).map(READERS[each]);
}

export function readFields(form) {
  const controls = [...form.querySelectorAll("[data-path]")];
  const values = controls.length ? {} : undefined;
  const errors = {};
  for (const control of controls) {
    const path = control.dataset.path.split(".");
    try {
      const value = read(control);
      if (value !== undefined) path.slice(0, -1).reduce((inner, step) => (inner[step] ??= {}), values)[path.at(-1)] = value;
      else if ("required" in control.dataset) fail("This is required.");
    } catch (error) {
      errors[control.dataset.path] = error.message;
    }
  }
  return { values, errors };
}

// An error deep inside a value shows at the field that holds it. Gives whether there was any.
export function showErrors(form, errors) {
  let first;
  for (const control of form.querySelectorAll("[data-path]")) {
    const own = Object.entries(errors).find(([path]) => `${path}.`.startsWith(`${control.dataset.path}.`));
    document.getElementById(`${control.id}-fault`).textContent = own?.[1] ?? "";
    control.setAttribute("aria-invalid", Boolean(own));
    if (own) first ??= control;
  }
  first?.focus();
  return Boolean(first);
}
