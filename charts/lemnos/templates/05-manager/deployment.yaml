{{- range $shard := prepend (.Values.shards | default list) "" }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lemnos-manager{{ with $shard }}-{{ . }}{{ end }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
    {{- include "lemnos.shardLabels" $shard | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if not .Values.leaderElect }}
  # Nothing else would keep an old and a new manager from acting at once.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: lemnos
      {{- include "lemnos.shardLabels" $shard | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lemnos.labels" . | nindent 8 }}
        {{- include "lemnos.shardLabels" $shard | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: lemnos-manager
      # Time for an inline run to reach a safe point.
      terminationGracePeriodSeconds: 90
      {{- include "lemnos.pod" . | nindent 6 }}
      containers:
        - name: manager
          image: {{ include "lemnos.image" . | quote }}
          imagePullPolicy: {{ quote .Values.image.pullPolicy }}
          command: [/lemnosd]
          args: [manager{{ with $shard }}, --shard={{ . }}{{ end }}]
          env:
            {{- include "lemnos.env" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.metrics.port }}}
            - {name: probes, containerPort: {{ int .Values.probes.port }}}
            {{- if .Values.autoscaler.enabled }}
            - {name: autoscaler, containerPort: {{ int .Values.autoscaler.port }}}
            {{- end }}
            {{- if .Values.agent.address }}
            - {name: agents, containerPort: {{ int .Values.agent.port }}}
            {{- end }}
          {{- include "lemnos.container" . | nindent 10 }}
      {{- $inline := eq .Values.executor "inline" }}
      {{- if or .Values.results.path $inline }}
          volumeMounts:
            {{- with .Values.results.path }}
            - {name: results, mountPath: {{ quote . }}}
            {{- end }}
            {{- if $inline }}
            # A restore keeps its snapshot there.
            - {name: tmp, mountPath: /tmp}
            {{- end }}
      volumes:
        {{- if .Values.results.path }}
        - name: results
          {{- .Values.results.volume | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        {{- end }}
        {{- if $inline }}
        - {name: tmp, emptyDir: {}}
        {{- end }}
      {{- end }}
      {{- include "lemnos.scheduling" (list . (include "lemnos.shardLabels" $shard)) | nindent 6 }}
{{- end }}
{{- end }}
