apiVersion: lemnos.dev/v1alpha1
kind: TalosMachineConfigRestore
metadata:
  name: mend-general-0
spec:
  cluster: prod
  nodes: [prod-general-0]
  ageKeyRef: {name: backup-key}
  allow: [overwrite-drift]
