# Drains one node, reboots it and uncordons it.
apiVersion: lemnos.dev/v1alpha1
kind: NodeOperation
metadata:
  name: reboot-general-0
spec:
  cluster: prod
  operation: reboot
  nodes: [prod-general-0]
