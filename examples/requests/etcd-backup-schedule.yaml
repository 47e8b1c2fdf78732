# Backs up etcd every six hours to the cluster's store, or the operator's default, and keeps a week of sets.
apiVersion: lemnos.dev/v1alpha1
kind: TalosEtcdBackupSchedule
metadata:
  name: etcd
spec:
  cluster: prod
  interval: 6h
  retention: {maxAge: 7d}
