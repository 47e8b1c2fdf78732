image:
  # No image is published. Push your own with `make push IMAGE_REGISTRY=...`.
  repository: registry.lemnos.dev/lemnosd
  # Defaults to the chart's appVersion.
  tag: ""
  # If set, as sha256:..., it decides which image is pulled.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the manager's namespace. Each executor Job is lent a copy.
  pullSecrets: []

# One replica leads, and the others wait to take over.
replicas: 1
leaderElect: true
# Further managers. Each keeps the TalosClusters whose label lemnos.dev/shard has its name, with the same settings.
shards: []

# Where a run is carried out: in a Job of its own (job), or in the manager (inline).
executor: job
# Defaults to the manager's image.
executorImage: ""

# How often each cluster is compared with its spec.
reconcileInterval: 5m
# How many clusters are reconciled at once.
concurrency: 4
# How many runs may go on at once, across all clusters of a shard.
maxRuns: 10
# The lifetime of the kubeconfig and talosconfig that are kept for each cluster.
credentialTTL: 24h
# The lifetime of the certificates of a snapshot or a defragmentation, which are renewed while it lasts.
runCredentialTTL: 1h
logLevel: info

results:
  # If set, the manager keeps a manifest for each machine under this path.
  path: ""
  # What is mounted there, such as {persistentVolumeClaim: {claimName: results}}. Defaults to an emptyDir.
  volume: {}

backup:
  # A Secret in the manager's namespace with the default store, for backups that name none.
  secretName: ""

admission:
  # The users that apply what is in Git. They can approve nothing, whatever their roles allow.
  gitOpsAccounts:
    - system:serviceaccount:flux-system:kustomize-controller
    - system:serviceaccount:flux-system:helm-controller
    - system:serviceaccount:argocd:argocd-application-controller
    - system:serviceaccount:argocd:argocd-server

namespace:
  # Renders the Namespace, labelled for restricted Pod Security. `lemnos compile enable`
  # turns this on. Helm needs the namespace before it installs anything, so it cannot.
  create: false

metrics:
  port: 8080
  # true, false, or auto: only if Helm finds the Prometheus Operator's API.
  serviceMonitor: auto
  serviceMonitorLabels: {}
  # The alerts. true, false, or auto: with a ServiceMonitor that was asked for, or if Helm finds both APIs.
  prometheusRule: auto
  # Defaults to serviceMonitorLabels.
  prometheusRuleLabels: {}

# How long each may last before its alert fires, in s, m, h or d.
alerts:
  # A run completes no step.
  runStalled: 30m
  # A schedule has no success. Keep it above the longest time between two backups.
  backupOld: 26h
  # One more failure would cost etcd its quorum, as it would while a control plane is upgraded.
  noQuorumMargin: 30m
  quorumLost: 10m
  drift: 15m
  # No manager reports as the leader.
  managerAbsent: 10m
  # This one is how long before a CA expires.
  certificateExpiring: 30d

dashboard:
  # A ConfigMap with a dashboard, for Grafana's sidecar.
  enabled: false
  # The label that the sidecar looks for, and its value.
  label: grafana_dashboard
  labelValue: "1"
  annotations: {}

autoscaler:
  # Serves cluster-autoscaler's externalgrpc protocol, behind the Service lemnos-autoscaler.
  enabled: false
  port: 8086
  # Where autoscalers are told to connect, as HOST:PORT. Defaults to that Service.
  address: ""
  # The TalosClusters beside which to run the stock autoscaler, each as {namespace, name}.
  # An entry may have an image and resources of its own, and further extraArgs.
  clusters: []
  # Its minor version should be that of the cluster's Kubernetes.
  image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.2
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 256Mi}

agent:
  # Where clusters reach the Service lemnos-hub, as HOST:PORT. If set, each cluster is given an agent.
  address: ""
  port: 9443
  # LoadBalancer, NodePort or ClusterIP. Whatever is in front of it must pass TLS through.
  serviceType: LoadBalancer
  serviceAnnotations: {}

access:
  # Runs the access controllers, which then provision the manager's own rights. They do nothing else until an RBACPolicy exists.
  enabled: false
  replicas: 1

probes:
  port: 8081

networkPolicy:
  enabled: true
  # The peers that may read the metrics. Empty means anyone.
  metricsFrom: []

resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {cpu: 500m, memory: 128Mi}
# Keep it below the memory limit, so that Go collects garbage before the kernel kills the pod.
goMemLimit: 108MiB

extraEnv: []
podAnnotations: {}
nodeSelector: {}
extraTolerations: []
# Replaces the default, which prefers to keep replicas on different nodes.
affinity: {}
priorityClassName: ""
