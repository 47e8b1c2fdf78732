clusterName: golden
podSubnets: [10.32.0.0/16, "fd00:32::/56"]
serviceSubnets: [10.33.0.0/16, "fd00:33::/112"]
dnsDomain: golden.local
cni: cilium
apiServerCertSANs: [k8s.example.com]
certSANs: [talos.example.com]
nameservers: [192.0.2.53]
labels: {example.com/site: one}
image:
  extensions: [siderolabs/iscsi-tools]
controlPlane:
  vip: 192.0.2.10
  nodes:
    - name: cp
      address: 192.0.2.11
      network:
        interfaces:
          - {name: eth1, mtu: 9000, addresses: [198.51.100.11/24]}
          - {mac: "02:00:00:00:00:AB", addresses: [192.0.2.11/24], gateway: 192.0.2.1}
workers:
  - name: pool
    install:
      diskSelector: {size: ">= 100GB", type: nvme}
    annotations: {example.com/owner: storage team}
    taints: {dedicated: "storage:NoSchedule"}
    nodes:
      - name: worker
        address: 192.0.2.21
        network:
          interfaces:
            - {name: eth0, dhcp: true, addresses: ["2001:db8::21/64"], gateway: "2001:db8::1"}
