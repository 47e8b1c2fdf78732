apiVersion: lemnos.dev/v1alpha1
kind: NodeOperation
metadata:
  name: add-general-9
spec:
  cluster: prod
  operation: scale-up
  pool: general
  newNodes:
    - {name: prod-general-9, address: 192.0.2.29}
