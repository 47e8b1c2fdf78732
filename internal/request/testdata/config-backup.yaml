apiVersion: lemnos.dev/v1alpha1
kind: TalosMachineConfigBackup
metadata:
  name: configs
spec:
  cluster: prod
