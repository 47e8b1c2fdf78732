# Talos workers for a kubeadm cluster, which take the place of its old ones.
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata:
  name: prod
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  secrets:
    generate: true
  install:
    disk: /dev/sda
  controlPlane:
    external:
      kubeconfigSecretRef: {name: prod-admin}
  workers:
    - name: general
      replicas: 3
      replaces:
        matchLabels: {example.com/pool: old}
      machineTemplate:
        spec:
          hosts: {}
