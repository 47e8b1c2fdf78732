- op: add
  path: /machine/env
  value: {GRPC_GO_LOG_SEVERITY_LEVEL: info}
- op: replace
  path: /cluster/discovery/enabled
  value: false
