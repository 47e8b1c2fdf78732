# A cluster whose machines Cluster API makes and replaces, on servers from the inventory of Hosts.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: prod
spec:
  capi: {enabled: true}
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
    replicas: 3
    machineTemplate:
      spec:
        hosts: {}
  workers:
    - name: general
      replicas: 2
      healthCheck: {}
      machineTemplate:
        spec:
          hosts: {}
