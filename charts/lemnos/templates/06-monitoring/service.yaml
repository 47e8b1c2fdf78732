apiVersion: v1
kind: Service
metadata:
  name: lemnos-metrics
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
spec:
  selector:
    # The pods of the manager, of its shards and of the access controllers.
    app.kubernetes.io/name: lemnos
  ports:
    - {name: metrics, port: {{ int .Values.metrics.port }}, targetPort: metrics}
