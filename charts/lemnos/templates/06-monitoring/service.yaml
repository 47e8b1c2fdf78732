apiVersion: v1
kind: Service
metadata:
  name: lemnos-metrics
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
spec:
  selector:
    {{- include "lemnos.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.metrics.port }}, targetPort: metrics}
