# Shrinks each member's database, one at a time.
apiVersion: lemnos.dev/v1alpha1
kind: EtcdMaintenance
metadata:
  name: defrag
spec:
  cluster: prod
  operation: defrag
