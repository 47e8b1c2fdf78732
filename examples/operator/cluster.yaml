# A cluster for `kubectl apply`, on servers from the inventory in hosts.yaml.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: edge
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.10:6443
  secrets:
    generate: true
  install:
    disk: /dev/sda
  controlPlane:
    vip: 192.0.2.10
    nodes:
      - {name: edge-cp-0, address: 192.0.2.11}
  workers:
    - name: general
      replicas: 2
      machineTemplate:
        spec:
          hosts: {selector: {matchLabels: {rack: b}}}
