# Three control planes behind a VIP, and two pools of workers. The control planes
# boot with an address from DHCP and move to a static one once configured.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: prod
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.10:6443
  apiServerCertSANs: [k8s.example.com]
  cni: cilium
  nameservers: [192.0.2.53]
  install:
    diskSelector: {type: nvme, size: "<= 1TB"}
  image:
    extensions: [siderolabs/intel-ucode]
  patches:
    - file: patches/all.yaml

  controlPlane:
    vip: 192.0.2.10
    patches:
      - file: patches/controlplane.yaml
    nodes:
      - name: prod-cp-0
        address: 192.0.2.11
        initialAddress: 192.0.2.111
        mac: "02:00:00:00:00:11"
        network:
          interfaces:
            - {mac: "02:00:00:00:00:11", addresses: [192.0.2.11/24], gateway: 192.0.2.1}
      - name: prod-cp-1
        address: 192.0.2.12
        initialAddress: 192.0.2.112
        mac: "02:00:00:00:00:12"
        network:
          interfaces:
            - {mac: "02:00:00:00:00:12", addresses: [192.0.2.12/24], gateway: 192.0.2.1}
      - name: prod-cp-2
        address: 192.0.2.13
        initialAddress: 192.0.2.113
        mac: "02:00:00:00:00:13"
        network:
          interfaces:
            - {mac: "02:00:00:00:00:13", addresses: [192.0.2.13/24], gateway: 192.0.2.1}

  workers:
    - name: general
      nodes:
        - {name: prod-general-0, address: 192.0.2.21}
        - {name: prod-general-1, address: 192.0.2.22}
    - name: storage
      labels: {example.com/storage: "true"}
      image:
        # A list replaces the outer one, so the microcode is named again.
        extensions: [siderolabs/intel-ucode, siderolabs/iscsi-tools]
      patches:
        - file: patches/storage.yaml
      nodes:
        - name: prod-storage-0
          address: 192.0.2.31
          install:
            diskSelector: {serial: S4EWNX0R000031}
