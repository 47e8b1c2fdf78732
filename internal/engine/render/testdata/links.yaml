registryMirrors:
  docker.io: {endpoints: ["https://mirror.example.com/v2/docker"], overridePath: true}
controlPlane:
  vip: 192.0.2.10
  allowScheduling: true
  nodes:
    - name: cp
      address: 192.0.2.11
      network:
        interfaces:
          - name: bond0
            bond: {links: ["02:00:00:00:00:01", "02:00:00:00:00:02"], mode: 802.3ad, lacpRate: fast, xmitHashPolicy: layer3+4}
            mtu: 9000
            vlans:
              - id: 10
                addresses: [192.0.2.11/24, "2001:db8::11/64"]
                gateway: 192.0.2.1
                gateway6: "2001:db8::1"
                routes: [{network: 203.0.113.0/24, gateway: 192.0.2.2, metric: 5}]
              - {id: 20}
          - name: br0
            bridge: {links: [eth2, "02:00:00:00:00:03"], stp: true}
            addresses: [198.51.100.11/24]
          - {name: eth2, mtu: 1400}
