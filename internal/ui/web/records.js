// The tabs that list what has happened.
import { h } from "./dom.js";
import { absent, count, empty, section, table, verdict, when } from "./parts.js";
import { origin } from "./run.js";

const results = { Succeeded: "healthy", Failed: "down", Cancelled: "idle" };
const requestKinds = (page) => page.gaps?.map((gap) => gap.kind).filter((kind) => /Upgrade|Maintenance|Operation|Rotation|Reset|Config(Backup|Restore)$/.test(kind) && kind !== "ClusterMaintenance") ?? [];

function nodesOf(entry) {
  return entry.nodes && h("details", h("summary", count(entry.nodes.length, "node")),
    entry.nodes.map((n) => h(".detail", h("b", n.name), ` ${n.actions?.join(", ") ?? ""}: ${n.state}`, n.message && `, ${n.message}`)));
}

export function historyView(page) {
  const { history, requests } = page.cluster;
  if (page.direct) return h(".card", empty("No history is kept", "Only the operator keeps a log. That of a file is in Git."));
  return [
    section("History", null, history ? table(history, (e) => e.id, [
      ["What", (e) => [h("b", e.operation), e.summary && `: ${e.summary}`, nodesOf(e)]],
      ["Result", (e) => verdict({ health: results[e.result] ?? "idle", label: e.result + (e.repeats ? ` ${e.repeats + 1} times` : ""), message: e.message })],
      ["Who", (e) => (origin(e) || e.approvedBy) && [h(".detail", origin(e)), e.approvedBy && h(".detail", `Approved by ${e.approvedBy}`)]],
      ["Ended", (e) => when(e.finishedAt)],
    ]) : absent(page, ["ClusterLog"], "Nothing has happened yet", "Each run is listed here when it has ended.")),
    section("Requests", null, requests ? table(requests, (r) => `${r.kind}/${r.name}`, [
      ["Request", (r) => [h("span.name", r.name), h(".detail", r.kind)]],
      ["State", verdict],
      ["Plan", (r) => r.summary],
      ["Made", (r) => when(r.createdAt)],
    ]) : absent(page, requestKinds(page), "No requests", "A reboot, a backup or a rotation is asked for with New request.")),
  ];
}

export function backupsView(page) {
  const { backups, schedules } = page.cluster;
  const why = page.direct ? "The file names no store, or that has none. To make one, run lemnos backup create." : "No request or schedule remembers one. To see the store itself, run lemnos backup list.";
  return [
    section("Backups", null, backups ? table(backups, (b) => b.id, [
      ["Backup", (b) => [h("code", b.id), b.problem && h(".warn", b.problem)]],
      ["Holds", (b) => b.contents],
      ["Store", (b) => b.store],
      ["Made", (b) => when(b.at)],
    ]) : absent(page, ["EtcdMaintenance", "Backup"], "No backup is known", why)),
    !page.direct && section("Schedules", null, schedules ? table(schedules, (s) => s.contents + s.name, [
      ["Schedule", (s) => [h("span.name", s.name), h(".detail", `${s.contents}, ${s.when}`)]],
      ["State", verdict],
      ["Last success", (s) => when(s.lastSuccess)],
      ["Next", (s) => when(s.next)],
    ]) : absent(page, ["TalosEtcdBackupSchedule"], "No schedule", "A TalosEtcdBackupSchedule makes backups that recur.")),
  ];
}

export function packsView(page) {
  const { packs } = page.cluster;
  return section("Packs", null, packs ? table(packs, (p) => p.name, [
    ["Pack", (p) => h("span.name", p.name)],
    ["State", verdict],
    ["Version", (p) => p.version],
    !page.direct && ["Comes from", (p) => (p.delivery ? `PackDelivery ${p.delivery}` : "The cluster's cniPack")],
    ["Objects", (p) => String(p.objects)],
  ]) : absent(page, ["PackInstalled"], "No packs", "Add-ons come with a PackDelivery, or as the cluster's cniPack."));
}
