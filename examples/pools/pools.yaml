# One cluster, with a pool on each backend.
apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata:
  name: prod-storage
spec:
  cluster: prod
  name: storage
  replicas: 3
  machineTemplate:
    spec:
      hosts: {selector: {matchLabels: {rack: b}}}
---
apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata:
  name: prod-ci
spec:
  cluster: prod
  name: ci
  replicas: 2
  machineTemplate:
    spec:
      kubevirt:
        location: lab
        cpus: 4
        memory: 8Gi
        diskSize: 40Gi
        scheduling: {spreadBy: [kubernetes.io/hostname]}
---
apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata:
  name: prod-web
spec:
  cluster: prod
  name: web
  replicas: 5
  updateStrategy: {type: replace, maxSurge: 2}
  healthCheck: {}
  machineTemplate:
    spec:
      azure: {location: west-europe, size: Standard_D4s_v5}
---
apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata:
  name: prod-burst
spec:
  cluster: prod
  name: burst
  autoscaling: {min: 0, max: 10}
  taints: {burst: "true:NoSchedule"}
  machineTemplate:
    spec:
      hetzner: {location: falkenstein, serverType: cx33}
