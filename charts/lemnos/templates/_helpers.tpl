{{/*
`lemnos compile enable` renders these templates without Helm. They may use Sprig,
include, required and toYaml, with .Values, .Release.Namespace, .Chart.AppVersion
and .Capabilities.APIVersions.Has. Each directory is one phase of its bundle.
*/}}

{{- define "lemnos.labels" -}}
app.kubernetes.io/name: lemnos
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
{{- end }}

{{- define "lemnos.selector" -}}
app.kubernetes.io/name: lemnos
app.kubernetes.io/component: manager
{{- end }}

{{- define "lemnos.managerLabels" -}}
{{ include "lemnos.labels" . }}
app.kubernetes.io/component: manager
{{- end }}

{{- define "lemnos.managerMetadata" -}}
name: lemnos-manager
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "lemnos.managerLabels" . | nindent 2 }}
{{- end }}

{{- define "lemnos.image" -}}
{{ required "image.repository is required" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* An environment variable's value, in which the kubelet must expand nothing. */}}
{{- define "lemnos.literal" -}}
{{ toString . | replace "$" "$$" | toJson }}
{{- end }}

{{/* A duration in whole seconds. */}}
{{- define "lemnos.seconds" -}}
{{- $total := 0.0 }}
{{- $units := dict "ms" 0.001 "s" 1 "m" 60 "h" 3600 "d" 86400 }}
{{- range regexFindAll "[0-9.]+[a-z]+" (toString .) -1 }}
  {{- $total = addf $total (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[a-z]+" .))) }}
{{- end }}
{{- int64 $total }}
{{- end }}

{{/* The manager's user name, as a CEL string. */}}
{{- define "lemnos.managerUser" -}}
'system:serviceaccount:{{ .Release.Namespace }}:lemnos-manager'
{{- end }}

{{/* Enforces the admission policy of this name. */}}
{{- define "lemnos.binding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels:
    {{- include "lemnos.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}

{{- define "lemnos.accessSelector" -}}
app.kubernetes.io/name: lemnos
app.kubernetes.io/component: access
{{- end }}

{{- define "lemnos.accessLabels" -}}
{{ include "lemnos.labels" . }}
app.kubernetes.io/component: access
{{- end }}

{{- define "lemnos.accessMetadata" -}}
name: lemnos-access
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "lemnos.accessLabels" . | nindent 2 }}
{{- end }}

{{/* What tells the pods of a shard, or for "" those of the main manager, which alone is behind the Services. */}}
{{- define "lemnos.shardLabels" -}}
{{- if . -}}
app.kubernetes.io/component: shard
lemnos.dev/shard: {{ quote . }}
{{- else -}}
app.kubernetes.io/component: manager
{{- end }}
{{- end }}
