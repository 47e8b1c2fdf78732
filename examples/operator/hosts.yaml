apiVersion: lemnos.dev/v1alpha1
kind: Host
metadata: {name: b-01, labels: {rack: b}}
spec: {address: 192.0.2.21}
---
apiVersion: lemnos.dev/v1alpha1
kind: Host
metadata: {name: b-02, labels: {rack: b}}
spec: {address: 192.0.2.22}
