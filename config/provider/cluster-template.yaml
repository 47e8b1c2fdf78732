apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
    services: {cidrBlocks: [10.96.0.0/12]}
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: LemnosCluster
    name: ${CLUSTER_NAME}
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: TalosControlPlane
    name: ${CLUSTER_NAME}-cp
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LemnosCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneEndpoint:
    host: "${CONTROL_PLANE_VIP}"
    port: 6443
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LemnosMachineTemplate
metadata:
  name: ${CLUSTER_NAME}
spec:
  template:
    spec:
      hostSelector: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: TalosControlPlane
metadata:
  name: ${CLUSTER_NAME}-cp
spec:
  version: ${KUBERNETES_VERSION}
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  infrastructureTemplate:
    apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
    kind: LemnosMachineTemplate
    name: ${CLUSTER_NAME}
  controlPlaneConfig:
    controlplane:
      generateType: controlplane
      talosVersion: ${TALOS_VERSION}
      hostname: {source: MachineName}
      strategicPatches:
        - |
          machine:
            install:
              disk: ${INSTALL_DISK:=/dev/sda}
              image: ghcr.io/siderolabs/installer:${TALOS_VERSION}
            network:
              interfaces:
                - deviceSelector: {physical: true}
                  dhcp: true
                  vip: {ip: "${CONTROL_PLANE_VIP}"}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3
kind: TalosConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      generateType: worker
      talosVersion: ${TALOS_VERSION}
      hostname: {source: MachineName}
      strategicPatches:
        - |
          machine:
            install:
              disk: ${INSTALL_DISK:=/dev/sda}
              image: ghcr.io/siderolabs/installer:${TALOS_VERSION}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  clusterName: ${CLUSTER_NAME}
  replicas: ${WORKER_MACHINE_COUNT}
  selector: {}
  template:
    spec:
      clusterName: ${CLUSTER_NAME}
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: TalosConfigTemplate
          name: ${CLUSTER_NAME}-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: LemnosMachineTemplate
        name: ${CLUSTER_NAME}
