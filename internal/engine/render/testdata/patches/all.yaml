machine:
  sysctls:
    vm.max_map_count: "262144"
  kubelet:
    extraArgs:
      rotate-server-certificates: "true"
  time:
    servers: [time.example.com]
---
apiVersion: v1alpha1
kind: KmsgLogConfig
name: remote
url: tcp://192.0.2.5:3478/
