{{/* The resources of the requests, separated by commas, each followed by the argument. */}}
{{- define "lemnos.requests" -}}
{{- range $i, $resource := list
  "clusterresets" "etcdmaintenances" "maintenancebundles" "nodemaintenances" "nodeoperations"
  "pkirotations" "talosmachineconfigbackups" "talosmachineconfigrestores" "upgradepolicies"
}}{{ if $i }}, {{ end }}{{ $resource }}{{ $ }}{{ end }}
{{- end }}

{{/* The same for the schedules. */}}
{{- define "lemnos.schedules" -}}
talosetcdbackupschedules{{ . }}, talosmachineconfigbackupschedules{{ . }}
{{- end }}

{{/* Whether the owner reference ref is to a schedule, in CEL. The garbage collector takes a kind in lower case too. */}}
{{- define "lemnos.isSchedule" -}}
ref.apiVersion.startsWith('lemnos.dev/') && ref.kind.lowerAscii() in ['talosetcdbackupschedule', 'talosmachineconfigbackupschedule']
{{- end }}

{{/* Whether the owner reference ref makes a NodePool a mirror, in CEL. */}}
{{- define "lemnos.isMirrored" -}}
ref.kind == 'TalosCluster' && ref.?controller.orValue(false)
{{- end }}

{{- define "lemnos.mirrorRefusal" -}}
This NodePool mirrors an entry of its cluster's workers. To change it, edit the TalosCluster, or lemnos pool split.
{{- end }}
