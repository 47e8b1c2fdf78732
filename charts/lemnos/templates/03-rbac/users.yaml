apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-view
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [lemnos.dev]
    resources: [talosclusters, nodepools, rosters, talosmachines, runnerconfigs, clusterlogs, agentlogs, hosts, locations, hardeningprofiles, clustermaintenances, driftsignals]
    verbs: [get, list, watch]
  - apiGroups: [lemnos.dev]
    resources: [{{ include "lemnos.requests" "" }}, {{ include "lemnos.schedules" "" }}]
    verbs: [get, list, watch]
  - apiGroups: [packs.lemnos.dev]
    resources: [clusterpacks, packdeliveries, packinstalleds]
    verbs: [get, list, watch]
  - apiGroups: [access.lemnos.dev]
    resources: [permissionsets, rbacpolicies, rbacprofiles, permissionsnapshots]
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
    resources: [talosclusters, nodepools, hardeningprofiles, {{ include "lemnos.requests" "" }}, {{ include "lemnos.schedules" "" }}]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [lemnos.dev]
    resources: [nodepools/scale]
    verbs: [get, update, patch]
  - apiGroups: [lemnos.dev]
    resources: [rosters, talosmachines, runnerconfigs, clusterlogs, agentlogs, clustermaintenances, driftsignals]
    verbs: [get, list, watch]
  # No ClusterPacks: whoever can create one has management's signature.
  - apiGroups: [packs.lemnos.dev]
    resources: [packdeliveries]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [packs.lemnos.dev]
    resources: [packinstalleds]
    verbs: [get, list, watch, patch]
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
    resources: [runnerconfigs, {{ include "lemnos.requests" "" }}]
    verbs: [get, list, watch, patch, approve]
  # A cluster's status names the run that waits.
  - apiGroups: [lemnos.dev]
    resources: [talosclusters]
    verbs: [get]
---
# An EtcdMaintenance can also ask for a restore, which waits for an approver.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-backup
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [lemnos.dev]
    resources: [etcdmaintenances, talosmachineconfigbackups, {{ include "lemnos.schedules" "" }}]
    verbs: [get, list, watch, create, update, patch, delete]
---
# It may ask for anything, and approve nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-requester
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [lemnos.dev]
    resources: [{{ include "lemnos.requests" "" }}, {{ include "lemnos.schedules" "" }}]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [lemnos.dev]
    resources: [talosclusters, runnerconfigs, clusterlogs, clustermaintenances]
    verbs: [get, list, watch]
---
# It sets the windows, and may override them by annotating a run or a request.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-maintenance
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [lemnos.dev]
    resources: [clustermaintenances]
    verbs: [get, list, watch, create, update, patch, delete, override]
  - apiGroups: [lemnos.dev]
    resources: [runnerconfigs, {{ include "lemnos.requests" "" }}]
    verbs: [get, list, watch, patch]
---
# It may ask for rights, and has no say in their ceiling.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-access-requester
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [access.lemnos.dev]
    resources: [rbacprofiles]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [access.lemnos.dev]
    resources: [permissionsnapshots]
    verbs: [get, list, watch]
---
# It sets the ceilings, and asks for nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-access-admin
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
rules:
  - apiGroups: [access.lemnos.dev]
    resources: [rbacpolicies, permissionsets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [access.lemnos.dev]
    resources: [rbacprofiles, permissionsnapshots]
    verbs: [get, list, watch]
