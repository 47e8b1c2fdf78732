# One machine that is the control plane and also runs the workloads.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: home
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.11:6443
  install:
    disk: /dev/nvme0n1
  controlPlane:
    patches:
      - inline: |
          cluster:
            allowSchedulingOnControlPlanes: true
          machine:
            nodeLabels:
              node.kubernetes.io/exclude-from-external-load-balancers:
                $patch: delete
    nodes:
      - {name: home-0, address: 192.0.2.11}
