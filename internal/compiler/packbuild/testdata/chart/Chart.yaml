apiVersion: v2
name: web
version: 1.2.3+build.4
kubeVersion: ">= 1.30.0"
dependencies:
  - {name: cache, version: 0.1.0, alias: store}
  - {name: extra, version: 0.1.0, condition: extra.enabled}
