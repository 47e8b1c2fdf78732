    network:
        dnsDomain: cluster.local
        podSubnets:
            - 10.244.0.0/16
        serviceSubnets:
            - 10.96.0.0/12
    allowSchedulingOnControlPlanes: true
---
apiVersion: v1alpha1
kind: HostnameConfig
auto: "off"
hostname: cp
---
apiVersion: v1alpha1
kind: LinkAliasConfig
name: mac020000000001
selector:
    match: mac(link.permanent_addr) == "02:00:00:00:00:01"
---
apiVersion: v1alpha1
kind: LinkAliasConfig
name: mac020000000002
selector:
    match: mac(link.permanent_addr) == "02:00:00:00:00:02"
---
apiVersion: v1alpha1
kind: BondConfig
name: bond0
links:
    - mac020000000001
    - mac020000000002
bondMode: 802.3ad
miimon: 100
updelay: 200
downdelay: 200
xmitHashPolicy: layer3+4
lacpRate: fast
mtu: 9000
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.10
vlanID: 10
parent: bond0
addresses:
    - address: 192.0.2.11/24
    - address: 2001:db8::11/64
routes:
    - gateway: 192.0.2.1
    - gateway: 2001:db8::1
    - destination: 203.0.113.0/24
      gateway: 192.0.2.2
      metric: 5
---
apiVersion: v1alpha1
kind: VLANConfig
name: bond0.20
vlanID: 20
parent: bond0
---
apiVersion: v1alpha1
kind: DHCPv4Config
name: bond0.20
---
apiVersion: v1alpha1
kind: LinkAliasConfig
name: mac020000000003
selector:
    match: mac(link.permanent_addr) == "02:00:00:00:00:03"
---
apiVersion: v1alpha1
kind: BridgeConfig
name: br0
links:
    - eth2
    - mac020000000003
stp:
    enabled: true
addresses:
    - address: 198.51.100.11/24
---
apiVersion: v1alpha1
kind: LinkConfig
name: eth2
mtu: 1400
---
apiVersion: v1alpha1
kind: RegistryMirrorConfig
name: docker.io
endpoints:
    - url: https://mirror.example.com/v2/docker
      overridePath: true
---
apiVersion: v1alpha1
kind: Layer2VIPConfig
name: 192.0.2.10
link: bond0.10
