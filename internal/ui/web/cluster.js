import { approve, createPool, createRequest, scale, suspend } from "./actions.js";
import { h } from "./dom.js";
import { facts } from "./facts.js";
import { originsView } from "./origins.js";
import { absent, badge, button, diff, empty, gapOf, none, pathOf, section, table, verdict } from "./parts.js";
import { backupsView, historyView, packsView } from "./records.js";
import { planOf, runHeading, timeline } from "./run.js";

const tabs = {
  "": ["Overview", overview], plan: ["Plan", planView], history: ["History", historyView],
  backups: ["Backups", backupsView], packs: ["Packs", packsView], config: ["Config", originsView],
};

export function clusterView(page, tab, redraw) {
  const c = page.cluster;
  if (!Object.hasOwn(tabs, tab)) tab = "";
  return [
    !page.direct && h("a.back", { href: "#/" }, "← Fleet"),
    h(".title", h("h1", c.name), badge(c), !page.direct && [
      h("span.muted", c.namespace),
      h(".actions", button("New request", () => createRequest(c)), button(c.suspended ? "Resume" : "Suspend", () => suspend(c))),
    ]),
    !(tab === "" && c.blockers?.some((b) => c.message?.includes(b.detail))) && h("p.lead", c.message),
    c.runs?.filter((run) => run.approval).map((run) => h(".notice.attention", { "data-key": run.uid },
      h("", h("strong", "A plan waits for approval: "), run.summary), button("Review the plan", () => approve(c, run), ".primary"))),
    h("dl.facts", facts(page).map(([name, value]) => h("", h("dt", name), h("dd", value(c) || none())))),
    h("nav.tabs", { "aria-label": "Views of the cluster" },
      Object.entries(tabs).map(([path, [name]]) => h("a", { href: pathOf(c, path), "aria-current": path === tab && "page" }, name))),
    h("", { "data-key": tab }, tabs[tab][1](page, redraw)),
  ];
}

function blockers(c) {
  return c.blockers && section("In the way", null, h("ul.list", c.blockers.map((b) => h("li",
    h("", h("b", b.node ? `${b.node}: ` : ""), b.detail), b.fix && h(".detail", b.fix), b.allow && h(".detail", "The consent that lifts it is ", h("code", b.allow))))));
}

function drift(c) {
  return c.drift && section("Drift", null, h("ul.list", c.drift.map((d) => h("li",
    h("", h("b", d.node ?? `The pack ${d.pack}`), d.aspects && `: ${d.aspects.join(", ")}`), h(".detail", d.message), diff(d.diff)))));
}

function overview(page) {
  const c = page.cluster;
  const underway = c.runs?.filter((run) => !run.finishedAt || run.health === "attention") ?? [];
  return [
    blockers(c),
    underway.length > 0 && section("Rollout", h("a", { href: pathOf(c, "plan") }, "See the plan"), underway.map(timeline)),
    drift(c),
    section("Machines", !page.direct && button("New pool", () => createPool(c)),
      (!c.pools || gapOf(page, "TalosMachine")?.state === "forbidden") && absent(page, ["TalosMachine"], "No machines yet", "They show once the operator has accepted the spec."),
      c.pools?.map((pool) => poolView(c, pool, page))),
    section("etcd", null, c.members ? table(c.members, (m) => m.id ?? m.node, [
      ["Member", (m) => h("span.name", m.node || "Unknown")],
      ["Role", (m) => verdict({ health: { leader: "healthy", voter: "healthy", learner: "busy" }[m.role] ?? "down", label: m.role, message: m.problem })],
      ["Address", (m) => m.address],
      page.direct && ["ID", (m) => m.id && h("code", m.id)],
      page.direct && ["Size", (m) => m.size],
    ]) : absent(page, ["TalosMachine"], "No members", "The cluster has yet to form, or its control plane is hosted or external.")),
  ];
}

function poolView(c, pool, page) {
  const nodes = pool.nodes ?? [];
  const working = `${nodes.filter((m) => m.health === "healthy").length} of ${Math.max(pool.size, nodes.length)} working`;
  const about = [!gapOf(page, "TalosMachine") && working, pool.backend, pool.location, pool.type, pool.autoscaling && `autoscaled from ${pool.autoscaling.min} to ${pool.autoscaling.max}`];
  return h(".pool", { "data-key": pool.name },
    h("header", h("h3", pool.name === "controlplane" ? "Control plane" : pool.name), h("span.muted", about.filter(Boolean).join(" · ")),
      pool.backend && h(".actions", h("button", { type: "button", "aria-label": `Scale ${pool.name}`, onclick: () => scale(c, pool) }, "Scale"))),
    pool.ready?.status === "False" && h("p.detail", pool.ready.message),
    nodes.length > 0 && table(nodes, (m) => m.name, [
      ["Machine", (m) => h("span.name", m.name)],
      ["State", (m) => [badge(m), m.cordoned && [" ", badge({ health: "idle", label: "Cordoned" })], verdict(m)[1]]],
      ["Address", (m) => m.address],
      ["Talos", (m) => m.talos],
      ["Kubernetes", (m) => m.kubernetes],
      ["Config", (m) => m.config && h(m.config === "current" ? "span" : "span.warn", m.config)],
    ]));
}

function planView(page) {
  const c = page.cluster;
  const waiting = c.suspended && "The cluster is suspended, and the operator writes no plan until it is resumed.";
  return [
    blockers(c),
    c.runs?.map((run) => h("", { "data-key": run.uid }, section(run.finishedAt ? "The last plan" : "The plan",
      run.approval && button("Approve…", () => approve(c, run), ".primary"), h(".run", runHeading(run), planOf(run))))),
    !c.runs && h(".card", c.blockers ? empty("No step can be taken", "See what is in the way.") : absent(page, ["RunnerConfig"], "No step is planned", waiting || c.message)),
    c.notes && section("Notes", null, h("ul.list", c.notes.map((note) => h("li", note)))),
  ];
}
