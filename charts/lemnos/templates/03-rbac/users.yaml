apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-view
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [lemnos.dev]
    resources: [talosclusters, nodepools, talosmachines, runnerconfigs, clusterlogs, hosts]
    verbs: [get, list, watch]
---
# Hosts are left out: they are the fleet's, and not a namespace's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-edit
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [lemnos.dev]
    resources: [talosclusters]
    verbs: [get, list, watch, create, update, patch, delete]
---
# Not aggregated, so that asking for a wipe and agreeing to it are separate rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-approver
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [lemnos.dev]
    resources: [runnerconfigs]
    verbs: [get, list, watch, patch, approve]
