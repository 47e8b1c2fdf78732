{{- if .Values.access.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lemnos.accessMetadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.access.replicas }}
  selector:
    matchLabels:
      {{- include "lemnos.accessSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lemnos.accessLabels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: lemnos-access
      {{- include "lemnos.pod" . | nindent 6 }}
      containers:
        - name: access
          image: {{ include "lemnos.image" . | quote }}
          imagePullPolicy: {{ quote .Values.image.pullPolicy }}
          command: [/lemnosd]
          args: [access]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: LEMNOS_METRICS_BIND_ADDRESS
              value: "[$(POD_IP)]:{{ int .Values.metrics.port }}"
            - name: LEMNOS_HEALTH_PROBE_BIND_ADDRESS
              value: "[$(POD_IP)]:{{ int .Values.probes.port }}"
            {{- range $name, $value := dict
              "GOMEMLIMIT" (.Values.goMemLimit | default "")
              "LEMNOS_CONCURRENCY" (int .Values.concurrency)
              "LEMNOS_LOG_LEVEL" .Values.logLevel
              "LEMNOS_NAMESPACE" .Release.Namespace
              "LEMNOS_RECONCILE_INTERVAL" .Values.reconcileInterval
            }}
            {{- if $value }}
            - name: {{ $name }}
              value: {{ include "lemnos.literal" $value }}
            {{- end }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.metrics.port }}}
            - {name: probes, containerPort: {{ int .Values.probes.port }}}
          {{- include "lemnos.container" . | nindent 10 }}
      {{- include "lemnos.scheduling" (list . "app.kubernetes.io/component: access") | nindent 6 }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lemnos.accessMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lemnos.accessSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{protocol: TCP, port: {{ int .Values.probes.port }}}]
    - ports: [{protocol: TCP, port: {{ int .Values.metrics.port }}}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
