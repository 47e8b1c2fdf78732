# Backs up etcd, the configs and the secrets to the cluster's store, or the operator's default.
apiVersion: lemnos.dev/v1alpha1
kind: EtcdMaintenance
metadata:
  name: before-the-move
spec:
  cluster: prod
  operation: backup
  contents: everything
