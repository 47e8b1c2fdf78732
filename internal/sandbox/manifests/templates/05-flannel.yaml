apiVersion: v1
kind: ServiceAccount
metadata: {name: flannel, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-flannel
  namespace: kube-system
  labels: {k8s-app: flannel, tier: node}
spec:
  selector:
    matchLabels: {k8s-app: flannel, tier: node}
  template:
    metadata:
      labels: {k8s-app: flannel, tier: node}
    spec:
      hostNetwork: true
      serviceAccountName: flannel
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: kube-flannel
          image: "siderolabs/flannel:{{ flannelVersion }}"
      volumes:
        - name: cni
          hostPath: {path: /etc/cni/net.d}
