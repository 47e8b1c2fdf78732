#!/usr/bin/env bash
# Forms examples/demo on simulated Talos hosts, hands it to the operator, and keeps
# it up until Ctrl-C.
# With DEMO_EXIT=1 it stops once the cluster has been checked. Run by `make demo`.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export PATH="$root/bin:$root/.tools/bin:$PATH"

mkdir -p "$root/.demo"
dir=$(mktemp -d "$root/.demo/XXXX")
cd "$dir"

say() { printf '\n== %s\n' "$*"; }
show() { say "$*" && "$@"; }

say "Starting five simulated Talos hosts and a management cluster"
lemnos-sandbox up --dir sandbox --hosts 5 --management >sandbox.log 2>&1 &
sandbox=$!
started=("$sandbox")
stop() {
  kill "${started[@]}" 2>/dev/null || true
  wait "${started[@]}" || true
  rm -rf "$dir"
}
trap stop EXIT
trap 'exit 0' INT TERM

until [ -f sandbox/sandbox.json ]; do
  kill -0 "$sandbox" 2>/dev/null || { cat sandbox.log >&2 && exit 1; }
  sleep 0.2
done
field() { grep -o "\"$1\": *\"[^\"]*\"" sandbox/sandbox.json | cut -d'"' -f4; }
vip=$(field vip)
mapfile -t hosts < <(field address)

# The example has no secrets, and only init makes any.
lemnos init demo --dir . --no-encrypt --endpoint "https://$vip:6443" --control-plane "${hosts[0]}" >/dev/null
addresses="s/192\.0\.2\.10\b/$vip/"
for i in "${!hosts[@]}"; do addresses+="; s/192\.0\.2\.$((11 + i))\b/${hosts[i]}/"; done
sed "/^#/d; $addresses" "$root/examples/demo/cluster.yaml" >cluster.yaml

show lemnos apply --yes

(umask 077 && lemnos kubeconfig --ttl 24h >kubeconfig && lemnos talosconfig --ttl 24h >talosconfig)
export KUBECONFIG="$dir/kubeconfig" TALOSCONFIG="$dir/talosconfig"
show talosctl --nodes "${hosts[0]}" etcd members
show kubectl get nodes
show lemnos status

management=$(field kubeconfig)
fleet() { kubectl --kubeconfig "$management" --namespace lemnos-system "$@"; }
settle() {
  fleet wait tc/demo --timeout 5m --for "jsonpath={.status.observedGeneration}=$1" >/dev/null
  fleet wait tc/demo --timeout 5m --for condition=Ready
}

say "Installing the operator"
lemnos compile launch | kubectl --kubeconfig "$management" apply -f - >/dev/null
lemnos compile enable | kubectl --kubeconfig "$management" apply -f - >/dev/null
fleet rollout status deployment/lemnos-manager --timeout 3m

say "Handing the same file to it"
lemnos compile bootstrap --no-encrypt --mode import | fleet apply -f -
settle 1

say "Labelling every node, by an edit of the resource"
fleet patch tc/demo --type merge --patch '{"spec": {"labels": {"example.com/by": "operator"}}}'
settle 2
fleet get talosclusters,talosmachines
show kubectl get nodes --label-columns example.com/by
show lemnos log demo --kubeconfig "$management" --namespace lemnos-system

lemnos ui --kubeconfig "$management" >ui.url 2>ui.log &
started+=($!)
until [ -s ui.url ]; do
  kill -0 "${started[-1]}" 2>/dev/null || { cat ui.log >&2 && exit 1; }
  sleep 0.2
done

cat <<EOF

The cluster is up, and its dashboard is at:

  $(cat ui.url)

To use the cluster, paste this into another terminal:

  cd $(printf %q "$dir")
  export PATH=$(printf %q "$root/bin:$root/.tools/bin"):\$PATH KUBECONFIG=\$PWD/kubeconfig TALOSCONFIG=\$PWD/talosconfig
  alias fleet='kubectl --kubeconfig $(printf %q "$management") --namespace lemnos-system'

Then try:

  kubectl get pods --all-namespaces
  talosctl --nodes ${hosts[0]} health
  lemnos plan       # the operator has added a label that cluster.yaml lacks
  fleet patch tc/demo --type merge --patch '{"spec": {"talosVersion": "v1.12.7"}}' && fleet get runnerconfigs --watch
  lemnos-sandbox fault --dir sandbox ${hosts[2]} power-off && lemnos status

Press Ctrl-C here to stop the cluster and delete its files.
EOF
[ "${DEMO_EXIT:-}" = 1 ] || wait "$sandbox"
