{{/* Refuses values with which the manager could not start, or would not be safe. */}}
{{- define "lemnos.check" -}}
{{- $v := .Values }}
{{- if hasPrefix "lemnos-tenant-" .Release.Namespace }}
  {{- fail "namespaces named lemnos-tenant-* belong to clusters: install into another, such as lemnos-system" }}
{{- end }}
{{- if not (has $v.executor (list "job" "inline")) }}
  {{- fail (printf "executor must be job or inline, not %v" $v.executor) }}
{{- end }}
{{- range $name, $n := dict "replicas" $v.replicas "access.replicas" $v.access.replicas }}
  {{- if not (regexMatch "^[0-9]+$" (toString $n)) }}
    {{- fail (printf "%s must be a whole number, not %v" $name $n) }}
  {{- end }}
{{- end }}
{{- range $name, $n := dict "concurrency" $v.concurrency "maxRuns" $v.maxRuns "metrics.port" $v.metrics.port "probes.port" $v.probes.port "autoscaler.port" $v.autoscaler.port "agent.port" $v.agent.port }}
  {{- if not (regexMatch "^[1-9][0-9]*$" (toString $n)) }}
    {{- fail (printf "%s must be a whole number above 0, not %v" $name $n) }}
  {{- end }}
{{- end }}
{{- range $name, $d := dict "reconcileInterval" $v.reconcileInterval "credentialTTL" $v.credentialTTL "runCredentialTTL" $v.runCredentialTTL }}
  {{- if not (regexMatch "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$" (toString $d)) }}
    {{- fail (printf "%s must be a duration such as 5m or 24h, not %v" $name $d) }}
  {{- end }}
{{- end }}
{{- range $name, $b := dict "leaderElect" $v.leaderElect "namespace.create" $v.namespace.create "networkPolicy.enabled" $v.networkPolicy.enabled "dashboard.enabled" $v.dashboard.enabled "autoscaler.enabled" $v.autoscaler.enabled "access.enabled" $v.access.enabled }}
  {{- if not (kindIs "bool" $b) }}
    {{- fail (printf "%s must be true or false, without quotes" $name) }}
  {{- end }}
{{- end }}
{{- if and $v.shards (not (and (kindIs "slice" $v.shards) $v.leaderElect)) }}
  {{- fail "shards must be a list of names, and needs leaderElect" }}
{{- end }}
{{- range $v.shards }}
  {{- if not (and (kindIs "string" .) (regexMatch "^[a-z0-9]([-a-z0-9]{0,28}[a-z0-9])?$" (toString .))) }}
    {{- fail (printf "a shard's name is a string of up to 30 lower-case letters, digits and hyphens, not %v" .) }}
  {{- end }}
{{- end }}
{{- if and (gt (int $v.replicas) 1) (not $v.leaderElect) }}
  {{- fail "more than one replica needs leaderElect" }}
{{- end }}
{{- range $name := list "serviceMonitor" "prometheusRule" }}
  {{- if not (has (toString (get $v.metrics $name)) (list "true" "false" "auto")) }}
    {{- fail (printf "metrics.%s must be true, false or auto, not %v" $name (get $v.metrics $name)) }}
  {{- end }}
{{- end }}
{{- range $name := list "runStalled" "backupOld" "noQuorumMargin" "quorumLost" "drift" "managerAbsent" "certificateExpiring" }}
  {{- if not (regexMatch "^([0-9]+(\\.[0-9]+)?[smhd])+$" (toString (get $v.alerts $name))) }}
    {{- fail (printf "alerts.%s must be a duration such as 15m, 26h or 30d, not %v" $name (get $v.alerts $name)) }}
  {{- end }}
{{- end }}
{{- if and $v.results.path (not (hasPrefix "/" (toString $v.results.path))) }}
  {{- fail "results.path must begin with /" }}
{{- end }}
{{- if and (eq $v.executor "inline") (eq (clean (toString $v.results.path)) "/tmp") }}
  {{- fail "results.path cannot be /tmp, which the executor inline uses" }}
{{- end }}
{{- if and $v.backup.secretName (not (regexMatch "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$" (toString $v.backup.secretName))) }}
  {{- fail (printf "backup.secretName must be the name of a Secret in the manager's namespace, not %v" $v.backup.secretName) }}
{{- end }}
{{- if and $v.agent.address (not (regexMatch "^([-.A-Za-z0-9]+|\\[[0-9A-Fa-f:.]+\\]):[1-9][0-9]*$" (toString $v.agent.address))) }}
  {{- fail (printf "agent.address must be HOST:PORT, not %v" $v.agent.address) }}
{{- end }}
{{- if not (has $v.agent.serviceType (list "LoadBalancer" "NodePort" "ClusterIP")) }}
  {{- fail (printf "agent.serviceType must be LoadBalancer, NodePort or ClusterIP, not %v" $v.agent.serviceType) }}
{{- end }}
{{- if and $v.autoscaler.clusters (not $v.autoscaler.enabled) }}
  {{- fail "autoscaler.clusters needs autoscaler.enabled" }}
{{- end }}
{{- range $name := list "clusters" "extraArgs" }}
  {{- if and (get $v.autoscaler $name) (not (kindIs "slice" (get $v.autoscaler $name))) }}
    {{- fail (printf "autoscaler.%s must be a list" $name) }}
  {{- end }}
{{- end }}
{{- range $v.autoscaler.clusters }}
  {{- if not (and (kindIs "map" .) (regexMatch "^[a-z0-9][-a-z0-9]*/[a-z0-9][-a-z0-9]*$" (printf "%v/%v" .namespace .name))) }}
    {{- fail "each of autoscaler.clusters must have the namespace and the name of a TalosCluster" }}
  {{- end }}
  {{- with omit . "namespace" "name" "image" "extraArgs" "resources" }}
    {{- fail (printf "an entry of autoscaler.clusters has no %s" (keys . | sortAlpha | first)) }}
  {{- end }}
{{- end }}
{{- if and $v.admission.gitOpsAccounts (not (kindIs "slice" $v.admission.gitOpsAccounts)) }}
  {{- fail "admission.gitOpsAccounts must be a list of user names" }}
{{- end }}
{{- end }}
