// The page follows its address: #/ is the fleet, and #/NAMESPACE/NAME/TAB a cluster.
import { clusterView } from "./cluster.js";
import { h, show } from "./dom.js";
import { fleetView } from "./fleet.js";
import { badge, empty, gapOf } from "./parts.js";

const main = document.getElementById("page");
let stream, subject, page, retry;
// lost is set while lemnos ui does not answer, and refused if it has turned this page away.
let lost = false, refused = false;

function route() {
  const [namespace = "", name = "", tab = ""] = location.hash.split("/").slice(1);
  const valid = /^[a-z0-9-]+$/.test(namespace) && /^[a-z0-9][a-z0-9.-]*$/.test(name);
  return { query: valid ? String(new URLSearchParams({ namespace, name })) : "", namespace, name, tab };
}

// A browser has only six connections to a server, so a hidden page gives its own up.
function connect() {
  stream?.close();
  clearTimeout(retry);
  if (document.hidden) return;
  stream = new EventSource(`api/events?${subject}`);
  stream.onmessage = (event) => {
    [page, lost, refused] = [JSON.parse(event.data), false, false];
    draw();
  };
  stream.onerror = () => {
    [lost, refused] = [true, stream.readyState === EventSource.CLOSED];
    if (refused) retry = setTimeout(connect, 5000);
    draw();
  };
}

function navigate() {
  if (route().query !== subject && !page?.direct) {
    const moved = subject !== undefined;
    [subject, page] = [route().query, undefined];
    connect();
    if (moved) main.focus();
  }
  draw();
}

function notice(health, title, text) {
  return h(`.notice.${health}`, { role: "alert", "data-key": title }, h("", h("strong", `${title} `), text));
}

function notices() {
  const stale = page?.fleet || page?.cluster ? "What is shown may be out of date. " : "";
  if (refused) return notice("down", "lemnos ui has turned this page away.", `${stale}If it was started again, open the new address that it has printed.`);
  if (lost) return notice("down", "lemnos ui does not answer.", `${stale}This page tries again by itself.`);
  const away = page?.gaps?.find((gap) => gap.state === "disconnected");
  if (away) return notice("down", page.direct ? "The cluster cannot be looked at." : "The management cluster does not answer.", stale + away.message);
  const expired = page?.gaps?.find((gap) => gap.state === "unauthorized");
  if (expired) return notice("down", "The management cluster does not accept your credentials.", "Renew them, and start lemnos ui again.");
  const hidden = page?.gaps?.filter((gap) => gap.state === "forbidden").map((gap) => gap.kind) ?? [];
  return hidden.length > 0 && !hidden.includes("TalosCluster") && h("details.limited", h("summary", "Your rights hide a part of this page"), `You may not list: ${hidden.join(", ")}.`);
}

function content() {
  const { namespace, name, tab } = route();
  if (page?.cluster) return clusterView(page, tab, draw);
  const gap = page ? gapOf(page, "TalosCluster") : { state: lost ? "disconnected" : "loading" };
  switch (page?.fleet ? undefined : gap?.state) {
    case "loading": return h("p.empty", "Loading…");
    case "disconnected": return empty("Nothing has been read yet", "This page fills in when there is an answer.");
    case "unauthorized": return null;
    case "forbidden": return empty("You may not see TalosClusters", gap.message, h("br"), "Ask for the role lemnos-view, or start lemnos ui with -n and a namespace of yours.");
    case "missing": return empty("This is not a management cluster", "It has no TalosClusters. Choose another with --context, or see one cluster directly with -f.");
  }
  if (name && page.namespace && page.namespace !== namespace) {
    return empty(`This dashboard shows only the namespace ${page.namespace}`, `If you may see ${namespace}, start lemnos ui with -n ${namespace}. `, h("a", { href: "#/" }, "Back to the fleet"));
  }
  const why = page.namespace ? `Only the namespace ${page.namespace} is shown. ` : "It may have been deleted. ";
  return name ? empty(`There is no cluster ${name}`, why, h("a", { href: "#/" }, "Back to the fleet")) : fleetView(page, draw);
}

function draw() {
  const live = !lost && page && !page.gaps?.some((gap) => gap.state === "disconnected");
  document.title = `${page?.cluster?.name ?? (route().name || "Fleet")} · Lemnos`;
  if (page) show(document.getElementById("source"), page.source);
  show(document.getElementById("link"), badge(live ? { health: "healthy", label: "Live" } : page || lost ? { health: "down", label: "Disconnected" } : { health: "idle", label: "Connecting" }));
  show(main, notices(), h("", { "data-key": subject }, content()));
}

addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select") && !document.querySelector("dialog")) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("visibilitychange", connect);
// Ages grow by themselves.
setInterval(() => document.hidden || draw(), 30000);
navigate();
