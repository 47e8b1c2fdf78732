# Stores every machine config each night in the cluster's store, or the operator's default, and keeps 30 sets.
apiVersion: lemnos.dev/v1alpha1
kind: TalosMachineConfigBackupSchedule
metadata:
  name: nightly-configs
spec:
  cluster: prod
  cron: "30 1 * * *"
  timeZone: Europe/Berlin
  retention: {count: 30}
