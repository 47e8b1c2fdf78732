// Which patch has set a field. It is read when asked for, and does not follow edits.
import { call } from "./api.js";
import { h } from "./dom.js";
import { absent, button, empty, muted, section, table } from "./parts.js";

const sources = { default: "Talos's default", secrets: "The cluster's secrets" };
const order = ["patch", "hardening", "setting", "secrets", "default"];
let state = {};

async function load(cluster, node, redraw) {
  const mine = (state = { text: state.text, all: state.all, of: `${cluster.namespace}/${cluster.name}`, node });
  try {
    mine.origins = await call(cluster, `origins?node=${encodeURIComponent(node)}`);
  } catch (error) {
    mine.error = error;
  }
  redraw();
}

function setBy(f) {
  if (sources[f.source]) return muted(sources[f.source]);
  const line = f.file ? `${f.file}:${f.line}` : f.line && `line ${f.line}`;
  return [h("code", f.field), h(".detail", [f.profile, line].filter(Boolean).join(", "))];
}

function fields() {
  if (state.error) return empty(state.error.forbidden ? "You may not read this" : "This cannot be traced", state.error.message);
  if (!state.origins) return h("p.empty", "Loading…");
  const text = (state.text ?? "").toLowerCase();
  const shown = state.origins.fields.filter((f) => (state.all || text || !sources[f.source]) && `${f.path} ${f.value} ${f.field ?? ""}`.toLowerCase().includes(text));
  shown.sort((a, b) => order.indexOf(a.source) - order.indexOf(b.source));
  return [
    state.origins.notes?.map((note) => h("p.note", note)),
    shown.length === 0 ? empty("No field matches", "") : table(shown, (f) => f.path, [
      ["Field", (f) => h("code", f.path)], ["Value", (f) => h("code", f.value)], ["Set by", setBy],
    ]),
  ];
}

export function originsView(page, redraw) {
  const c = page.cluster;
  const nodes = c.pools?.flatMap((pool) => pool.nodes ?? []).map((m) => m.name) ?? [];
  if (nodes.length === 0) return h(".card", absent(page, ["TalosMachine"], "No machines yet", "A config belongs to a machine."));
  if (state.of !== `${c.namespace}/${c.name}` || !nodes.includes(state.node)) load(c, nodes[0], redraw);
  const set = (change) => redraw(Object.assign(state, change));
  return h(".origins", section("What set each field", button("Read again", () => redraw(load(c, state.node, redraw))),
    h(".toolbar",
      h("select", { "aria-label": "Machine", onchange: (e) => redraw(load(c, e.target.value, redraw)) },
        nodes.map((name) => h("option", { "data-key": name, value: name, selected: name === state.node }, name))),
      h("input", { id: "search", type: "search", value: state.text, placeholder: "Field, value or patch", "aria-label": "Search fields", oninput: (e) => set({ text: e.target.value }) }),
      h("label.check", h("input", { type: "checkbox", checked: state.all, onchange: (e) => set({ all: e.target.checked }) }), "Show defaults")),
    fields()));
}
