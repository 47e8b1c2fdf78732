apiVersion: lemnos.dev/v1alpha1
kind: MaintenanceBundle
metadata:
  name: prod-reboot
spec:
  cluster: prod
  format: 1
  operation: reboot
  nodes: [prod-general-0]
  notBefore: "2027-01-09T02:00:00Z"
  plannedAt: "2027-01-01T10:00:00Z"
  basis: sha256:0000000000000000000000000000000000000000000000000000000000000000
  steps:
    - {id: reboot/prod-general-0, action: reboot, node: prod-general-0, cost: reboot}
