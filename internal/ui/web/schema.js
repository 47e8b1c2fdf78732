// Fields from a CRD's schema. A field is {element, read}, and read returns undefined for what is left empty.
import { h } from "./dom.js";
import { button } from "./parts.js";

let serial = 0;

const acronyms = { id: "ID", cpus: "CPUs", sans: "SANs", uuid: "UUID", mac: "MAC", s3: "S3", ca: "CA", mtu: "MTU", vip: "VIP", dhcp: "DHCP" };

function labelOf(name) {
  const words = name.replace(/([a-z0-9])([A-Z])/g, "$1 $2").toLowerCase().split(" ").map((word) => acronyms[word] ?? word).join(" ");
  return words[0].toUpperCase() + words.slice(1);
}

// A description has the line breaks of its comment.
export const prose = (text = "") => text.split("\n\n")[0].replaceAll("\n", " ");

// That of a field also begins with its name, which the label has said.
function helpOf(name, description) {
  const rest = prose(description).replace(new RegExp(`^${name}(?: is| are)? (?=[a-z])`, "i"), "");
  return rest.charAt(0).toUpperCase() + rest.slice(1);
}

export function labelled(label, control, help, suggestions) {
  control.id = `field-${++serial}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  if (suggestions?.length) control.setAttribute("list", `${control.id}-list`);
  return h(".field",
    h("label", { for: control.id }, label, control.required && h("span.required", { "aria-hidden": "true" }, " *")), control,
    suggestions?.length > 0 && h("datalist", { id: `${control.id}-list` }, suggestions.map((value) => h("option", { value }))),
    help && h("small", { id: `${control.id}-help` }, help));
}

export const select = (name, options, required) => h("select", { name, required }, options.map(([value, text]) => h("option", { value }, text)));

const isScalar = (schema) => schema.type !== "object" && schema.type !== "array";
const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function parse(schema, text) {
  if (schema.type === "boolean") return text === "true";
  return schema.type === "integer" || (schema["x-kubernetes-int-or-string"] && /^\d+$/.test(text)) ? Number(text) : text;
}

function scalar(schema, path, required) {
  const choices = schema.type === "boolean" ? [["true", "Yes"], ["false", "No"]] : schema.enum?.map((value) => [value, value]);
  if (choices) return select(path, [["", required ? "Choose…" : "Default"], ...choices], required);
  if (schema.type === "integer") return h("input", { name: path, type: "number", required, min: schema.minimum, max: schema.maximum, placeholder: schema.default });
  if (path.endsWith(".inline")) return h("textarea", { name: path, rows: 5, required, spellcheck: "false" });
  return h("input", { name: path, required, maxlength: schema.maxLength, placeholder: schema.default, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
}

// field takes suggestions by the path of a field.
function field(name, schema, path, required, suggestions) {
  const [label, help] = [labelOf(name), helpOf(name, schema.description)];
  const lines = (placeholder, read) => {
    const control = h("textarea", { name: path, rows: 2, required, placeholder, spellcheck: "false" });
    const known = suggestions[path]?.length ? ` Such as: ${suggestions[path].slice(0, 6).join(", ")}.` : "";
    return { element: labelled(label, control, help + known), read: () => (control.value.trim() ? read(linesOf(control.value)) : undefined) };
  };
  if (isScalar(schema)) {
    const control = scalar(schema, path, required);
    const read = () => (control.value.trim() === "" ? undefined : parse(schema, control.nodeName === "TEXTAREA" ? control.value : control.value.trim()));
    return { element: labelled(label, control, help, suggestions[path]), read };
  }
  if (schema.type === "array" && isScalar(schema.items)) {
    return lines("One on each line", (all) => all.map((line) => parse(schema.items, line)));
  }
  const values = schema.additionalProperties;
  if (values && isScalar(values)) {
    return lines("key=value, one on each line", (all) => Object.fromEntries(all.map((line) => {
      const [key, ...rest] = line.split("=");
      return [key.trim(), parse(values, rest.join("=").trim())];
    })));
  }
  if (schema.type === "array") return group(label, help, Infinity, () => fields(schema.items, path, { suggestions }), (items) => items);
  if (values) {
    const entry = { properties: { key: { type: "string" }, value: values }, required: ["key", "value"] };
    return group(label, help, Infinity, () => fields(entry, path, { suggestions }), (items) => Object.fromEntries(items.map(({ key, value }) => [key, value])));
  }
  const make = () => fields(schema, path, { suggestions });
  if (!required) return group(label, help, 1, make, ([only]) => only);
  const own = make();
  return { element: h("fieldset", h("legend", label), own.element), read: own.read };
}

// group is objects that are added one by one. To add one that is left empty means something too, as for healthCheck.
function group(label, help, most, make, join) {
  const items = new Map();
  const list = h("");
  const add = button(`Add ${label.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase())}`, () => {
    const item = make();
    const box = h("fieldset", h("legend", label), item.element, button("Remove", () => {
      items.delete(box);
      box.remove();
      add.hidden = false;
      add.focus();
    }));
    items.set(box, item);
    list.append(box);
    add.hidden = items.size >= most;
    box.querySelector("input, select, textarea, button").focus();
  });
  return { element: h(".field", list, add, h("small", help)), read: () => (items.size ? join([...items.values()].map((item) => item.read())) : undefined) };
}

// fields is an object's. Those that are required or first come first, and with fold the rest are folded away.
export function fields(schema, path, { omit = [], first = [], fold = false, suggestions = {} }) {
  const required = schema.required ?? [];
  const names = Object.keys(schema.properties ?? {}).filter((name) => !omit.includes(name));
  const front = [...new Set([...required, ...first])].filter((name) => names.includes(name));
  const rest = names.filter((name) => !front.includes(name)).sort((a, b) => isScalar(schema.properties[b]) - isScalar(schema.properties[a]));
  const all = new Map([...front, ...rest].map((name) => [name, field(name, schema.properties[name], `${path}.${name}`, required.includes(name), suggestions)]));
  const elements = (some) => some.map((name) => all.get(name).element);
  const more = fold && rest.length > 0 ? h("details.more", h("summary", "More settings"), elements(rest)) : elements(rest);
  return {
    element: h(".fields", elements(front), more),
    read: () => Object.fromEntries([...all].map(([name, { read }]) => [name, read()]).filter(([, value]) => value !== undefined)),
  };
}

// choice is a select, and the fields of whatever is chosen.
export function choice(label, name, options, make) {
  const control = select(name, options);
  const below = h("");
  let current;
  control.onchange = () => below.replaceChildren((current = make(control.value)).element);
  control.onchange();
  return { element: h(".fields", labelled(label, control), below), read: () => current.read() };
}
