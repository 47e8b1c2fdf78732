# The cluster that `make demo` forms. The demo puts its sandbox's addresses in
# place of these, and makes secrets for it.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: demo
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.10:6443
  install:
    disk: /dev/sda
  patches:
    - inline: |
        machine:
          sysctls:
            vm.max_map_count: "262144"
  controlPlane:
    vip: 192.0.2.10
    nodes:
      - {name: demo-cp-0, address: 192.0.2.11}
      - {name: demo-cp-1, address: 192.0.2.12}
      - {name: demo-cp-2, address: 192.0.2.13}
  workers:
    - name: general
      labels:
        example.com/pool: general
      nodes:
        - {name: demo-general-0, address: 192.0.2.14}
        - {name: demo-general-1, address: 192.0.2.15}
