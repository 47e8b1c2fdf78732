// The facts of a cluster's summary, as both the fleet and the cluster show them.
import { h } from "./dom.js";
import { count, muted, unknown, when } from "./parts.js";

const warn = (text) => h("span.warn", text);

function version(running, wanted) {
  return running && wanted && running !== wanted ? [running, " ", h("span.next", `→ ${wanted}`)] : running;
}

function margin({ etcd }) {
  if (!etcd) return null;
  if (etcd.voters === 0) return h("span.bad", "No quorum");
  const text = `${etcd.margin} of ${etcd.voters} can fail`;
  return etcd.margin === 0 && etcd.voters > 1 ? warn(text) : text;
}

function nextWindow({ window }, page) {
  if (!window) return unknown(page, "ClusterMaintenance") ?? muted("Any time");
  const note = window.advisory && muted(" (advisory)");
  if (window.open) return ["Open", window.at && [", closes ", when(window.at)], note];
  return window.at ? [when(window.at), note] : [warn("Frozen"), note];
}

export const facts = (page) => [
  ["Machines", (c) => c.machines > 0 && (c.working < c.machines ? warn : String)(`${c.working} of ${c.machines}`)],
  ["Talos", (c) => version(c.talos, c.wantedTalos)],
  ["Kubernetes", (c) => version(c.kubernetes, c.wantedKubernetes)],
  ["Quorum margin", margin],
  ["Drift", (c) => (c.drifted ? warn(count(c.drifted, "signal")) : unknown(page, "DriftSignal") ?? muted("None"))],
  ["Last backup", (c) => when(c.lastBackup) ?? unknown(page, "EtcdMaintenance", "TalosEtcdBackupSchedule", "Backup") ?? muted("None known")],
  !page.direct && ["Next window", (c) => nextWindow(c, page)],
].filter(Boolean);
