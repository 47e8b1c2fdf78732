# An administrator's. The Secrets are in the manager's namespace.
apiVersion: lemnos.dev/v1alpha1
kind: Location
metadata:
  name: falkenstein
spec:
  namespaces: [team-a]
  limits: {types: [cx23, cx33], machinesPerNamespace: 20}
  hetzner:
    account:
      secretRef: {name: hetzner}
      region: fsn1
      networkID: 1234
      images:
        - {talosVersion: v1.12.6, id: "5678"}
---
apiVersion: lemnos.dev/v1alpha1
kind: Location
metadata:
  name: west-europe
spec:
  namespaces: [team-a]
  azure:
    account:
      secretRef: {name: azure}
      subscription: 00000000-0000-0000-0000-000000000000
      resourceGroup: talos
      region: westeurope
      subnetID: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/talos/providers/Microsoft.Network/virtualNetworks/talos/subnets/nodes
      images:
        - talosVersion: v1.12.6
          id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/talos/providers/Microsoft.Compute/images/talos-v1.12.6
---
apiVersion: lemnos.dev/v1alpha1
kind: Location
metadata:
  name: lab
spec:
  namespaces: ["*"]
  limits: {machines: 30}
  kubevirt:
    storageClass: fast
