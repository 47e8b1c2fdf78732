apiVersion: v2
name: lemnos
description: Manages the whole life of Talos Linux Kubernetes clusters
type: application
version: 0.1.0
# The default tag of the image, here and in `make image`.
appVersion: v0.1.0
# ValidatingAdmissionPolicy is stable since 1.30.
kubeVersion: ">=1.30.0-0"
