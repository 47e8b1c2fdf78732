machine:
  sysctls:
    vm.max_map_count: "262144"
---
apiVersion: v1alpha1
kind: TimeSyncConfig
ntp:
  servers: [time.example.com]
