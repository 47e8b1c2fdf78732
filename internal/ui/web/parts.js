// The pieces that several views share.
import { h } from "./dom.js";

export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const muted = (text) => h("span.muted", text);
export const none = () => muted("–");
export const badge = ({ health, label }) => h(`span.badge.${health}`, label);
export const empty = (title, ...text) => h(".empty", h("strong", title), h("p", text));
export const button = (label, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, label);
export const pathOf = ({ namespace, name }, tab = "") => `#/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}/${tab}`;

export function section(title, actions, ...content) {
  return h("section.card", { "data-key": title }, h("header", h("h2", title), actions && h(".actions", actions)), content);
}

// table takes columns as [heading, cell] pairs. On a phone each row becomes a card, with the headings beside the cells.
export function table(rows, keyOf, columns) {
  columns = columns.filter(Boolean);
  const cell = (row, [heading, content]) => h("td", { "data-label": heading }, h("", content(row) || none()));
  return h("table",
    h("thead", h("tr", columns.map(([heading]) => h("th", { scope: "col" }, heading)))),
    h("tbody", rows.map((row) => h("tr", { "data-key": keyOf(row) }, columns.map((column) => cell(row, column))))));
}

// verdict is a badge, with its sentence unless all is well.
export const verdict = (state) => [badge(state), state.health !== "healthy" && state.message && h(".detail", state.message)];

const units = [[86400, "d"], [3600, "h"], [60, "min"]];

export function when(stamp) {
  if (!stamp) return null;
  const seconds = (new Date(stamp) - Date.now()) / 1000;
  const [size, unit] = units.find(([size]) => Math.abs(seconds) >= (size > 60 ? 2 : 1) * size) ?? [];
  const span = size ? `${Math.round(Math.abs(seconds) / size)} ${unit}` : "";
  const text = seconds > 0 ? `in ${span || "a moment"}` : span ? `${span} ago` : "just now";
  return h("time", { datetime: stamp, title: new Date(stamp).toLocaleString() }, text);
}

export function diff(lines) {
  const kind = (line) => ({ "+": ".added", "-": ".removed", "~": ".changed" })[line[0]] ?? "";
  return lines?.length > 0 && h("pre.diff", lines.map((line) => h(`span${kind(line)}`, line)));
}

export const gapOf = (page, ...kinds) => page.gaps?.find((gap) => kinds.includes(gap.kind));

// unknown stands in for a value of kinds that cannot be read, where "none" would be a lie.
export function unknown(page, ...kinds) {
  const gap = gapOf(page, ...kinds);
  return gap && h("span.muted", { title: gap.message }, gap.state === "loading" ? "…" : "unknown");
}

// absent says why a list has nothing: that its kinds cannot be read, or else the text.
export function absent(page, kinds, ...text) {
  const gap = gapOf(page, ...kinds);
  switch (gap?.state) {
    case "loading": return h("p.empty", "Loading…");
    case "forbidden": return empty(`You may not see ${gap.kind} objects`, gap.message);
    case undefined: return empty(...text);
    default: return empty("This cannot be read", gap.message);
  }
}
