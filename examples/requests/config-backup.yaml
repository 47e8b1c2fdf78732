# Stores every machine config in the cluster's store, or the operator's default.
apiVersion: lemnos.dev/v1alpha1
kind: TalosMachineConfigBackup
metadata:
  name: configs
spec:
  cluster: prod
