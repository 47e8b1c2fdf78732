{{- $a := .Values.autoscaler }}
{{- range $a.clusters }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ printf "%v-autoscaler" .name | quote }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "lemnos.labels" $ | nindent 4 }}
    app.kubernetes.io/component: autoscaler
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cluster-autoscaler, lemnos.dev/autoscaler: {{ quote .name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cluster-autoscaler, lemnos.dev/autoscaler: {{ quote .name }}}
    spec:
      # It has no business with the management cluster's API.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cluster-autoscaler
          image: {{ .image | default $a.image | required "autoscaler.image is required" | quote }}
          command: [/cluster-autoscaler]
          args:
            - --cloud-provider=externalgrpc
            - --cloud-config=/etc/lemnos/autoscaler/cloud-config
            - --kubeconfig=/etc/lemnos/autoscaler/kubeconfig
            {{- range concat ($a.extraArgs | default list) (.extraArgs | default list) }}
            - {{ include "lemnos.literal" . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8085}
          # A restart is how it learns of a new CA, or a new certificate for the manager.
          livenessProbe:
            httpGet: {path: /health-check, port: http}
            periodSeconds: 20
            timeoutSeconds: 5
          {{- with .resources | default $a.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/lemnos/autoscaler, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: {{ printf "%v-autoscaler" .name | quote }}, defaultMode: 288}
{{- end }}
