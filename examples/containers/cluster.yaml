# Talos in containers, on a network without a way out. Containers have no disk,
# so there is no install section.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: lab
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.11:6443
  cni: none
  patches:
    - inline: |
        machine:
          time:
            disabled: true
        cluster:
          discovery:
            enabled: false
  controlPlane:
    nodes:
      - {name: lab-cp-0, address: 192.0.2.11, runtime: container}
  workers:
    - name: general
      nodes:
        - {name: lab-general-0, address: 192.0.2.21, runtime: container}
