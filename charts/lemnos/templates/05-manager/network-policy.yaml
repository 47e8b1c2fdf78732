{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lemnos.managerMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: lemnos
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [manager, shard]}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: TCP, port: {{ int .Values.probes.port }}}]
    - ports: [{protocol: TCP, port: {{ int .Values.metrics.port }}}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if .Values.autoscaler.enabled }}
    # A certificate decides who may call.
    - ports: [{protocol: TCP, port: {{ int .Values.autoscaler.port }}}]
    {{- end }}
    {{- if .Values.agent.address }}
    # Clusters can be at any address, and a certificate says which one calls.
    - ports: [{protocol: TCP, port: {{ int .Values.agent.port }}}]
    {{- end }}
  # Machines, API servers and backup stores can be at any address.
  egress:
    - {}
{{- end }}
