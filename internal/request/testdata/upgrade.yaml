apiVersion: lemnos.dev/v1alpha1
kind: UpgradePolicy
metadata:
  name: talos-1-12-7
spec:
  cluster: prod
  talosVersion: v1.12.7
  strategy: parallel
  maxUnavailable: 2
  gates:
    - name: disks
      nodeCondition: {type: DiskPressure, status: "False"}
