{{- if .Values.autoscaler.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: lemnos-autoscaler
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "lemnos.selector" . | nindent 4 }}
  ports:
    - {name: autoscaler, port: {{ int .Values.autoscaler.port }}, targetPort: autoscaler}
{{- end }}
