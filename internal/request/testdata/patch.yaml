apiVersion: lemnos.dev/v1alpha1
kind: NodeMaintenance
metadata:
  name: more-inotify
spec:
  cluster: prod
  operation: patch
  nodes: [prod-general-0]
  patches:
    - inline: |
        machine: {sysctls: {fs.inotify.max_user_watches: "1048576"}}
