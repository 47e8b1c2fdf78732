apiVersion: v1
kind: Pod
metadata:
  name: probe-{{ randAlpha 8 | lower }}
  annotations: {helm.sh/hook: test}
