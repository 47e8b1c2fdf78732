apiVersion: v2
name: lemnos
description: Manages the whole life of Talos Linux Kubernetes clusters
type: application
version: 0.1.0
# The default tag of the image, here and in `make image`.
appVersion: v0.1.0
# The definitions' rules use isIP and isCIDR.
kubeVersion: ">=1.31.0-0"
