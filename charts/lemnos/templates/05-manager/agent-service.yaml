{{- if .Values.agent.address }}
apiVersion: v1
kind: Service
metadata:
  name: lemnos-hub
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
  {{- with .Values.agent.serviceAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ quote .Values.agent.serviceType }}
  selector:
    {{- include "lemnos.selector" . | nindent 4 }}
  ports:
    - {name: agents, port: {{ int .Values.agent.port }}, targetPort: agents}
{{- end }}
