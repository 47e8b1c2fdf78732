// A run, as a timeline and as a plan.
import { h } from "./dom.js";
import { badge, count, diff, muted, when } from "./parts.js";

const costs = { restart: ["busy", "Restart"], reboot: ["attention", "Reboot"], "data-loss": ["down", "Data loss"] };
const states = { done: "Done", running: "Running", failed: "Failed", stopped: "Stopped" };
// The timeline keeps this many steps on either side of those that run.
const context = 3;

const cost = (step) => costs[step.cost] && badge({ health: costs[step.cost][0], label: costs[step.cost][1] });
const title = (step) => [h("b", step.action), " ", step.node ?? muted("the cluster"), " ", cost(step)];

export function origin({ origin }) {
  return origin?.kind && `Asked for by the ${origin.kind} ${origin.name}${origin.by ? `, through ${origin.by}` : ""}`;
}

export function runHeading(run, saidBelow) {
  const times = run.finishedAt ? ["ended ", when(run.finishedAt)] : run.startedAt && ["began ", when(run.startedAt)];
  const facts = [run.name, origin(run), times].filter(Boolean);
  return [
    h("p.lead", badge(run), " ", run.summary),
    !saidBelow && run.message && h("p.waits", run.message),
    facts.length > 0 && h("p.detail", facts.map((fact, i) => [i > 0 && " · ", fact])),
  ];
}

export function timeline(run) {
  const steps = run.steps ?? [];
  const begun = (step) => step.state && step.state !== "done";
  const first = steps.findIndex((step) => step.state !== "done");
  let from = Math.max((first < 0 ? steps.length : first) - context, 0);
  let to = Math.max(steps.findLastIndex(begun), first, from) + context + 1;
  // To fold one step would save no line.
  if (from === 1) from = 0;
  if (to === steps.length - 1) to++;
  const folded = (n, text) => n > 0 && h("li.folded", { "data-key": text }, `${count(n, "step")} ${text}`);
  return h(".run", { "data-key": run.uid },
    runHeading(run, steps.some((step) => begun(step) && step.message && run.message?.includes(step.message))),
    h(".progress", h("progress", { max: Math.max(run.total, 1), value: run.done, "aria-label": "Steps done" }), h("span", `${run.done} of ${count(run.total, "step")}`)),
    h("ol.timeline",
      folded(from, "done before"),
      steps.slice(from, to).map((step) => h(`li.${states[step.state] ? step.state : "planned"}`, { "data-key": step.id },
        h("", title(step)),
        h(".outcome", h("b", states[step.state] ?? (run.finishedAt ? "Not run" : "To come")), step.message && `: ${step.message}`))),
      folded(run.total - Math.min(to, steps.length), "after that")));
}

export function planOf(run) {
  const steps = run.steps ?? [];
  const facts = [["Waits because", run.approval], ["Backup", run.backupID], ["Store", run.store], ["Allows", run.allow?.join(", ")]].filter(([, value]) => value);
  const unlisted = run.total - steps.length;
  return [
    facts.length > 0 && h("dl.pairs", facts.map(([name, value]) => [h("dt", name), h("dd", value)])),
    h("ol.plan", steps.map((step, i) => h("li", { "data-key": step.id },
      h("", title(step), step.state && h("span.state", states[step.state] ?? step.state)),
      step.reason && h(".detail", step.reason),
      step.warnings?.map((warning) => h(".warn", warning)),
      step.wipes && h(".bad", `Erases: ${step.wipes.join(", ")}`),
      step.cost === "data-loss" && step.uuid && h(".detail", `Machine ${step.uuid}`),
      step.disk && h(".detail", `Installs Talos on ${step.disk}.`),
      step.diff?.length > 1 && String(step.diff) === String(steps[i - 1]?.diff) ? h(".detail", `The same changes as on ${steps[i - 1].node}.`) : diff(step.diff)))),
    unlisted > 0 && h("p.detail", `And ${count(unlisted, "more step")}, too many to list. None wipes anything.`),
  ];
}
