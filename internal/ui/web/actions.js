import { call } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { origin, planOf } from "./run.js";
import { choice, fields, labelled, prose } from "./schema.js";

const backends = { hosts: "Hosts (bare metal)", kubevirt: "KubeVirt", hetzner: "Hetzner", azure: "Azure" };
// These fields of a request are not folded away, whatever its kind.
const everyday = ["talosVersion", "kubernetesVersion", "nodes", "pools", "patches", "store", "backupID", "wipeSystemDisk", "wipeDataDisks"];

export function approve(c, run) {
  const destroys = run.operation === "reset";
  const typed = h("input", { name: "typed", required: true, autocomplete: "off", autocapitalize: "off" });
  ask(c, {
    title: `Approve a plan for ${c.name}`, verb: "Approve", path: "approve", yaml: false,
    danger: destroys || run.steps?.some((step) => step.cost === "data-loss"),
    content: [
      h("p.lead", { tabindex: -1, autofocus: true }, h("b", run.summary)), h("p.detail", origin(run)), planOf(run),
      destroys && labelled(`This destroys the cluster. To approve that, type ${c.name}`, typed),
    ],
    read: () => ({ run: run.name, uid: run.uid, typed: typed.value }),
  });
}

export function suspend(c) {
  const verb = c.suspended ? "Resume" : "Suspend";
  const effect = c.suspended
    ? "The operator plans anew, and carries out whatever the spec asks for."
    : "A run stops at its next safe point. No other starts, but for a backup, a restore or a reset.";
  ask(c, { title: `${verb} ${c.name}`, verb, path: "suspend", content: h("p", effect), read: () => ({ suspend: !c.suspended }) });
}

export function scale(c, pool) {
  const number = (name, value) => h("input", { name, type: "number", min: 0, required: true, value: String(value) });
  const { min = 0, max = 0 } = pool.autoscaling ?? {};
  const [count, least, most] = [number("replicas", pool.size), number("min", min), number("max", max)];
  const size = () => (pool.autoscaling ? { autoscaling: { min: least.valueAsNumber, max: most.valueAsNumber } } : { replicas: count.valueAsNumber });
  ask(c, {
    title: `Scale the pool ${pool.name}`, verb: "Scale", path: "scale",
    content: h(".fields", pool.autoscaling
      ? [labelled("At least", least), labelled("At most", most, "The autoscaler sets the size between these.")]
      : labelled("Machines", count, `It should have ${pool.size} now.`)),
    read: () => ({ name: pool.name, standalone: pool.standalone, ...size() }),
  });
}

const withForms = (open) => (c) => call(c, "forms").then((forms) => open(c, forms), (error) => toast(error.message));

export const createPool = withForms((c, { kinds: [{ spec }], locations }) => {
  const sources = spec.properties.machineTemplate.properties.spec.properties;
  const names = [...new Set([...Object.keys(backends), ...Object.keys(sources)])].filter((name) => sources[name]);
  const source = choice("Backend", "backend", names.map((name) => [name, backends[name] ?? name]), (name) => {
    const own = fields(sources[name], name, { first: ["selector", "instanceType", "cpus", "memory", "diskSize", "zone"], fold: true, suggestions: { [`${name}.location`]: locations[name] } });
    return { element: own.element, read: () => ({ [name]: own.read() }) };
  });
  const basics = ["name", "replicas", "autoscaling"];
  const top = fields(spec, "spec", { omit: Object.keys(spec.properties).filter((name) => !basics.includes(name)), first: basics });
  const rest = fields(spec, "spec", { omit: [...basics, "cluster", "machineTemplate", "nodes"] });
  ask(c, {
    title: `New pool in ${c.name}`, verb: "Create", path: "create",
    content: [top.element, h("fieldset", h("legend", "Where its machines come from"), source.element), h("details.more", h("summary", "Settings of its machines"), rest.element)],
    read: () => ({ kind: "NodePool", spec: { cluster: c.name, ...top.read(), ...rest.read(), machineTemplate: { spec: source.read() } } }),
  });
});

export const createRequest = withForms((c, { kinds: [, ...kinds] }) => {
  const pools = c.pools ?? [];
  const suggestions = { "spec.nodes": pools.flatMap((pool) => pool.nodes ?? []).map((m) => m.name), "spec.pools": pools.map((pool) => pool.name) };
  suggestions["spec.pool"] = suggestions["spec.pools"];
  const stamp = new Date().toISOString().replace(/\D/g, "").slice(2, 14);
  const request = choice("Kind", "kind", kinds.map(({ kind }) => [kind, kind]), (kind) => {
    const form = kinds.find((form) => form.kind === kind);
    const name = h("input", { name: "name", required: true, value: `${c.name}-${kind.toLowerCase()}-${stamp}`, autocomplete: "off" });
    const own = fields(form.spec, "spec", { omit: ["cluster"], first: everyday, fold: true, suggestions });
    return {
      element: h(".fields", h("p.detail", prose(form.description)), labelled("Name", name), own.element),
      read: () => ({ kind, name: name.value.trim(), spec: { cluster: c.name, ...own.read() } }),
    };
  });
  ask(c, {
    title: `New request for ${c.name}`, verb: "Create", path: "create", read: request.read,
    content: [request.element, h("p.detail", "It runs as soon as it may. Only what destroys data waits for an approval.")],
  });
});
