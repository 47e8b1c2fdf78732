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
# Not aggregated, since a TalosCluster claims the fleet's Hosts and runs Jobs outside its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-edit
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [lemnos.dev]
    resources: [talosclusters]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [lemnos.dev]
    resources: [nodepools, talosmachines, runnerconfigs, clusterlogs]
    verbs: [get, list, watch]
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
