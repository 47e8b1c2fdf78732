import { h } from "./dom.js";
import { facts } from "./facts.js";
import { count, empty, pathOf, table, verdict } from "./parts.js";

const groups = { down: "Failed", attention: "To look at", busy: "Changing", idle: "Suspended", healthy: "Healthy" };
const filter = { text: "", health: "" };

function matches(c) {
  const text = [`${c.namespace}/${c.name}`, c.label, c.message, c.talos, c.kubernetes].join(" ").toLowerCase();
  return (!filter.health || c.health === filter.health) && filter.text.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

export function fleetView(page, redraw) {
  const all = page.fleet ?? [];
  const where = page.namespace ? `the namespace ${page.namespace}` : "all namespaces";
  const heading = h(".title", h("h1", "Fleet"), h("span.muted", `${count(all.length, "cluster")} in ${where}`));
  if (all.length === 0) {
    return [heading, h(".card", empty("No clusters yet", "To hand one to the operator, run ", h("code", "lemnos compile bootstrap --no-encrypt | kubectl apply -f -")))];
  }
  const set = (change) => redraw(Object.assign(filter, change));
  const chips = Object.entries(groups).map(([health, label]) => {
    const n = all.filter((c) => c.health === health).length;
    const pressed = filter.health === health;
    return (n > 0 || pressed) && h(`button.chip.${health}`,
      { type: "button", "data-key": health, "aria-pressed": String(pressed), onclick: () => set({ health: pressed ? "" : health }) }, h("b", String(n)), ` ${label}`);
  });
  const shown = all.filter(matches);
  return [
    heading,
    h(".toolbar",
      h("input", { id: "search", type: "search", value: filter.text, placeholder: "Search (press /)", "aria-label": "Search clusters", oninput: (e) => set({ text: e.target.value }) }),
      h(".chips", chips)),
    h(".card.fleet", shown.length === 0 ? empty("No cluster matches", "Search looks at names, versions and states.") : table(shown, (c) => `${c.namespace}/${c.name}`, [
      ["Cluster", (c) => [h("a.name", { href: pathOf(c) }, c.name), h(".detail", c.namespace)]],
      ["Health", verdict],
      ...facts(page),
    ])),
  ];
}
