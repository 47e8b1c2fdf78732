apiVersion: v1
kind: Namespace
metadata: {name: lemnos-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: lemnos-provider, namespace: lemnos-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lemnos-provider}
rules:
  - apiGroups: [lemnos.dev]
    resources: [hosts]
    verbs: [get, list, watch, patch]
  - apiGroups: [lemnos.dev]
    resources: [hosts/status]
    verbs: [update]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [lemnosclusters, lemnosmachines, lemnosmachinetemplates]
    verbs: [get, list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [lemnosmachines, lemnosclusters/status, lemnosmachines/status, lemnosmachinetemplates/status]
    verbs: [patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines]
    verbs: [get, list, watch]
  # No list or watch: it reads bootstrap data by its name.
  - apiGroups: [""]
    resources: [secrets, namespaces]
    verbs: [get]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lemnos-provider}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lemnos-provider}
subjects:
  - {kind: ServiceAccount, name: lemnos-provider, namespace: lemnos-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: lemnos-provider, namespace: lemnos-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: lemnos-provider, namespace: lemnos-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lemnos-provider}
subjects:
  - {kind: ServiceAccount, name: lemnos-provider, namespace: lemnos-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lemnos-provider, namespace: lemnos-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lemnos-provider}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lemnos-provider}
    spec:
      serviceAccountName: lemnos-provider
      enableServiceLinks: false
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: IMAGE
          command: [/lemnosd]
          args:
            - provider
            - --leader-elect-namespace=$(POD_NAMESPACE)
            - --metrics-bind-address=[$(POD_IP)]:8080
            - --health-probe-bind-address=[$(POD_IP)]:8081
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: GOMEMLIMIT, value: 96MiB}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
