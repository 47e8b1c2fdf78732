# The objects of TestExplain. Whatever has hunter2 in it is secret.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: prod}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  secrets: {generate: true}
  install: {disk: /dev/vda}
  clusterEndpoint: 192.0.2.1
  labels: {example.com/site: a}
  annotations: {note: "a\u202Eb"}
  hardeningProfiles: [base]
  valuesFrom: [{secretRef: {name: values}}]
  patches:
    - inline: |
        machine:
          sysctls:
            from.inline: "1"
          registries:
            config:
              registry.example.com:
                auth: {username: me, password: hunter2-inline}
    - configMapRef: {name: tuning}
    - secretRef: {name: private}
    - {template: true, inline: "machine: {sysctls: {from.value: '{{ .Values.one }}{{ .Values.two }}'}}"}
  controlPlane:
    nodes: [{name: cp, address: 192.0.2.1}]
  workers:
    - name: listed
      nodes:
        - {name: w1, address: 192.0.2.21}
        - {name: w2, address: 192.0.2.22, patches: [{inline: "machine: {sysctls: {from.node: '1'}}"}]}
    - name: metal
      replicas: 1
      machineTemplate: {spec: {hosts: {}}}
      patches: [{template: true, inline: "machine: {nodeLabels: {address: '{{ .Node.Address }}'}}"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tuning}
data:
  patch.yaml: |
    machine:
      sysctls:
        from.configmap: "1"
---
apiVersion: v1
kind: Secret
metadata: {name: private}
stringData:
  patch.yaml: "machine: {sysctls: {from.secret: hunter2-patch}}"
---
apiVersion: v1
kind: Secret
metadata: {name: values}
stringData: {one: hunter2-one, two: hunter2-two}
---
apiVersion: lemnos.dev/v1alpha1
kind: HardeningProfile
metadata: {name: base}
spec:
  sysctls: {from.hardening: "1"}
  patches: [{inline: "machine: {sysctls: {from.profile: '1'}}"}]
---
apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata: {name: prod-burst}
spec:
  cluster: prod
  name: burst
  replicas: 2
  taints: {burst: "true:NoSchedule"}
  machineTemplate: {spec: {kubevirt: {location: lab, cpus: 2, memory: 4Gi}}}
  patches: [{inline: "machine: {sysctls: {from.pool: '1'}}"}]
---
apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata: {name: prod-broken}
spec:
  cluster: prod
  name: broken
  nodes: [{name: b1, address: 192.0.2.29}]
  patches: [{configMapRef: {name: gone}}]
---
apiVersion: lemnos.dev/v1alpha1
kind: NodeMaintenance
metadata: {name: tune}
spec: {cluster: prod, operation: patch, nodes: [cp], patches: [{inline: "machine: {sysctls: {from.layer: '1'}}"}]}
---
apiVersion: lemnos.dev/v1alpha1
kind: NodeMaintenance
metadata: {name: pending}
spec: {cluster: prod, operation: patch, nodes: [cp], patches: [{inline: "machine: {sysctls: {from.pending: '1'}}"}]}
---
apiVersion: lemnos.dev/v1alpha1
kind: NodeOperation
metadata: {name: shrink}
spec: {cluster: prod, operation: decommission, nodes: [w1]}
---
apiVersion: lemnos.dev/v1alpha1
kind: NodeOperation
metadata: {name: grow}
spec: {cluster: prod, operation: scale-up, pool: listed, newNodes: [{name: w3, address: 192.0.2.23}]}
---
apiVersion: lemnos.dev/v1alpha1
kind: Roster
metadata: {name: prod}
sites: [{id: lab, source: {kubevirt: {location: lab, cpus: 2, memory: 4Gi}}}]
machines:
  - {name: prod-metal-0, pool: metal, site: hosts, address: 192.0.2.30}
  - {name: prod-burst-0, pool: burst, site: lab, address: 192.0.2.31, joined: true}
  - {name: prod-burst-1, pool: burst, site: lab}
---
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: hosted}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  secrets: {generate: true}
  install: {disk: /dev/vda}
  controlPlane: {hosted: {}}
  workers: [{name: a, replicas: 1, machineTemplate: {spec: {hosts: {}}}}]
---
apiVersion: lemnos.dev/v1alpha1
kind: Roster
metadata: {name: hosted}
machines: [{name: hosted-a-0, pool: a, site: hosts, address: 192.0.2.40}]
---
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: external}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  secrets: {generate: true}
  install: {disk: /dev/vda}
  controlPlane: {external: {kubeconfigSecretRef: {name: admin}}}
  workers: [{name: a, nodes: [{name: w, address: 192.0.2.41}]}]
---
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: capi}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  secrets: {generate: true}
  install: {disk: /dev/vda}
  capi: {enabled: true}
  clusterEndpoint: 192.0.2.10
  controlPlane: {replicas: 1, machineTemplate: {spec: {hosts: {}}}}
  patches: [{template: true, inline: "machine: {nodeLabels: {address: '{{ .Node.Address }}'}}"}]
---
apiVersion: lemnos.dev/v1alpha1
kind: TalosMachine
metadata: {name: capi-cp-x7, labels: {lemnos.dev/cluster: capi}}
spec: {cluster: capi, node: capi-cp-x7, role: controlplane, pool: controlplane, address: 192.0.2.50}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [lemnos.dev], resources: ["*"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: User, name: reader}]
