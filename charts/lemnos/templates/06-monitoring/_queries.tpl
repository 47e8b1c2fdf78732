{{/*
What both the alerts and the dashboard ask. Each drops the labels of the manager's
pod, so that a new leader starts no new alert.
*/}}

{{/* A schedule that has never succeeded counts from its creation, and a suspended one not at all. */}}
{{- define "lemnos.backupAge" -}}
{{- $by := "max by (cluster_namespace, cluster, kind, schedule)" -}}
(time() - {{ $by }} (lemnos_schedule_last_success_timestamp_seconds or lemnos_schedule_created_timestamp_seconds)) unless {{ $by }} (lemnos_schedule_suspended) == 1
{{- end }}

{{- define "lemnos.sinceProgress" -}}
time() - max by (cluster_namespace, cluster, run, operation) (lemnos_run_last_progress_timestamp_seconds)
{{- end }}

{{/* The argument compares a certificate's name with that of the short-lived ones: = or !=. */}}
{{- define "lemnos.certificateLife" -}}
max by (cluster_namespace, cluster, certificate) (lemnos_certificate_expiry_timestamp_seconds{certificate{{ . }}"client-certificates"}) - time()
{{- end }}
