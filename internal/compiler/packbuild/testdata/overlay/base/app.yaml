apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: web
          image: web
          envFrom: [{configMapRef: {name: settings}}]
---
apiVersion: v1
kind: Namespace
metadata:
  name: base
  labels: {team: edge}
