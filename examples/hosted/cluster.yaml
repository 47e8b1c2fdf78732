# A cluster whose control plane is pods in the management cluster, and whose workers are VMs there.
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
  controlPlane:
    hosted: {replicas: 2}
  workers:
    - name: general
      replicas: 2
      machineTemplate:
        spec:
          kubevirt: {location: lab, cpus: 2, memory: 4Gi}
