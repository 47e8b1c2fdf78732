# Cilium for Talos. Set the repository, and then:
#   lemnos compile packbuild -f examples/packs/cilium/packbuild.yaml --out packs/cilium --push
apiVersion: packs.lemnos.dev/v1alpha1
kind: PackBuild
metadata:
  name: cilium
spec:
  version: 1.19.6-1 # The chart's, and a number to raise when only the values change.
  repository: registry.example.com/packs/cilium
  namespace: kube-system # Talos exempts it from Pod Security.
  helm:
    repository: https://helm.cilium.io
    chart: cilium
    version: 1.19.6
    kubeVersion: v1.34.3
    valuesFiles: [values.yaml]
