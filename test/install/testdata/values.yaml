# Every value differs from its default, and some hold text that could pass for more.
image:
  repository: registry.example.com:5000/ops/lemnosd
  tag: "1.10"
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
  pullSecrets: ["no"]
replicas: 2
executor: inline
executorImage: registry.example.com/executor:v2
reconcileInterval: 1m30s
concurrency: 8
maxRuns: 20
credentialTTL: 12h
runCredentialTTL: 30m
logLevel: debug
results:
  path: "/results/$(POD_IP) #1"
  volume: {persistentVolumeClaim: {claimName: results}}
backup: {secretName: "123"}
admission:
  gitOpsAccounts: ['it''s "git" \ <ops>']
metrics:
  port: 9090
  serviceMonitor: true
  serviceMonitorLabels: {release: prometheus}
  prometheusRule: true
  prometheusRuleLabels: {role: alerts}
alerts: {runStalled: 1h30m, backupOld: 8d, noQuorumMargin: 1.5h, quorumLost: 90s, drift: 0s, managerAbsent: 1h, certificateExpiring: 365d}
dashboard: {enabled: true, label: dashboard, labelValue: "true", annotations: {grafana_folder: Talos}}
autoscaler:
  enabled: true
  port: 9092
  address: autoscaler.example.com:443
  image: registry.example.com/autoscaler:v1
  extraArgs: ["--status-config-map-name=$(a) #1"]
  resources: {limits: {memory: 1Gi}}
  clusters:
    - {namespace: "no", name: prod}
    - {namespace: team, name: "123", image: registry.example.com/autoscaler:v2, extraArgs: [--v=4], resources: {requests: {cpu: 1}}}
agent: {address: "[2001:db8::1]:443", port: 9093, serviceType: NodePort, serviceAnnotations: {pool: "1"}}
probes: {port: 9091}
networkPolicy:
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
resources:
  limits: {cpu: null, ephemeral-storage: 1Gi}
goMemLimit: 90MiB
extraEnv: [{name: TZ, value: Europe/Oslo}]
podAnnotations:
  note: "{{ .Values }}\n---\nkind: Secret"
nodeSelector: {rack: "on"}
extraTolerations: [{key: dedicated, operator: Exists}]
affinity: {nodeAffinity: {}}
priorityClassName: system-cluster-critical
