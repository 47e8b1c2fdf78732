# Drains a machine and wipes it. It waits for approval.
apiVersion: lemnos.dev/v1alpha1
kind: NodeOperation
metadata:
  name: retire-general-9
spec:
  cluster: prod
  operation: decommission
  nodes: [prod-general-9]
