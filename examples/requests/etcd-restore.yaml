# Restores the latest backup over a cluster that still has quorum. It waits for approval.
apiVersion: lemnos.dev/v1alpha1
kind: EtcdMaintenance
metadata:
  name: undo-the-move
spec:
  cluster: prod
  operation: restore
  ageKeyRef: {name: backup-key}
  allow: [rewind]
