    network:
        hostname: cp
        interfaces:
            - interface: bond0
              bond:
                interfaces: []
                deviceSelectors:
                    - permanentAddr: "02:00:00:00:00:01"
                    - permanentAddr: "02:00:00:00:00:02"
                mode: 802.3ad
                xmitHashPolicy: layer3+4
                lacpRate: fast
                miimon: 100
                updelay: 200
                downdelay: 200
              vlans:
                - addresses:
                    - 192.0.2.11/24
                    - 2001:db8::11/64
                  routes:
                    - network: 0.0.0.0/0
                      gateway: 192.0.2.1
                    - network: ::/0
                      gateway: 2001:db8::1
                    - network: 203.0.113.0/24
                      gateway: 192.0.2.2
                      metric: 5
                  vlanId: 10
                  vip:
                    ip: 192.0.2.10
                - routes: []
                  dhcp: true
                  vlanId: 20
              mtu: 9000
            - interface: br0
              addresses:
                - 198.51.100.11/24
              bridge:
                interfaces:
                    - eth2
                stp:
                    enabled: true
            - deviceSelector:
                permanentAddr: "02:00:00:00:00:03"
              bridgePort:
                master: br0
            - interface: eth2
              mtu: 1400
    registries:
        mirrors:
            docker.io:
                endpoints:
                    - https://mirror.example.com/v2/docker
                overridePath: true
    network:
        dnsDomain: cluster.local
        podSubnets:
            - 10.244.0.0/16
        serviceSubnets:
            - 10.96.0.0/12
    allowSchedulingOnControlPlanes: true
