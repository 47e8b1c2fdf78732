# Tries the profile of ../hardening on one pool.
apiVersion: lemnos.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: harden-general
spec:
  cluster: prod
  operation: hardening-apply
  hardeningProfile: baseline
  pools: [general]
