{{/* Takes the context, and the labels that tell a Deployment's replicas, which keep apart. */}}
{{- define "lemnos.scheduling" -}}
{{- $replicas := last . }}
{{- with first . -}}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  # The manager may have cordoned the only node on which it can run.
  - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
  # A run waits for the manager, so it leaves a lost node sooner than the usual five minutes.
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  {{- with .Values.extraTolerations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
affinity:
  {{- with .Values.affinity }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lemnos
              {{- $replicas | nindent 14 }}
  {{- end }}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
