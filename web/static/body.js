// The JSON body that a form stands for.
// `setup.test` is a key inside a key, and `scopes[]` a list: of ticks, of files, or of lines.
// An empty field is left out. A PATCH has only what was changed, and null for what was emptied.
// `values` is JSON text already, from fields.js.

export async function bodyOf(form, button, { values, ...body }) {
  const patches = form.dataset.method === "PATCH";
  const changed = new Set([...form.elements].filter(isChanged).map(({ name }) => name.split(".")[0]));
  for (const [name, value] of new FormData(form, button)) {
    const path = name.replace(/\[\]$/, "").split(".");
    if (patches && !changed.has(name.split(".")[0]) && name !== button.name) continue;
    if (form.elements[name]?.closest?.("[data-for]")?.checkVisibility() === false) continue;
    const put = (make) => {
      const inner = path.slice(0, -1).reduce((outer, step) => (outer[step] ??= {}), body);
      inner[path.at(-1)] = make(inner[path.at(-1)]);
    };
    if (name.endsWith("[]") && patches) put((list = []) => list);
    if (name.endsWith("[]")) for (const item of await itemsOf(value)) put((list = []) => [...list, item]);
    else if (value !== "") put(() => value);
    else if (patches) put(() => (path[1] ? "" : null));
  }
  const json = JSON.stringify(body);
  return values ? `{"values":${values}${json === "{}" ? "" : ","}${json.slice(1)}` : json;
}

export const isTick = (field) => field.type === "checkbox" || field.type === "radio";

export function isChanged(field) {
  if (field.type === "hidden") return true;
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  return isTick(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

async function itemsOf(value) {
  if (typeof value === "string") return value.split("\n").filter((line) => line.trim());
  if (!value.name) return [];
  const reader = new FileReader();
  await new Promise((done) => ((reader.onloadend = done), reader.readAsDataURL(value)));
  return [{ name: value.name, body: reader.result?.split(",").at(-1) }];
}
