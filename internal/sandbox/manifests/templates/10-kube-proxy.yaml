apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-proxy
  namespace: kube-system
  labels: {k8s-app: kube-proxy, tier: node}
spec:
  selector:
    matchLabels: {k8s-app: kube-proxy, tier: node}
  template:
    metadata:
      labels: {k8s-app: kube-proxy, tier: node}
    spec:
      hostNetwork: true
      serviceAccountName: kube-proxy
      priorityClassName: system-cluster-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: kube-proxy
          image: "{{ .Proxy.Image }}"
