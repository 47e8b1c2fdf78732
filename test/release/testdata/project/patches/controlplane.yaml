# Cilium takes the place of kube-proxy.
cluster:
  proxy:
    disabled: true
