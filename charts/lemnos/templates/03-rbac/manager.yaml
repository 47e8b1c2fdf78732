apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lemnos.managerMetadata" . | nindent 2 }}
---
# The admission policies narrow where the manager may use these rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-manager
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
rules:
  - apiGroups: [lemnos.dev]
    resources: [talosclusters, hosts]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [lemnos.dev]
    resources: [nodepools, talosmachines, runnerconfigs, driftsignals]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [lemnos.dev]
    resources:
      - talosclusters/status
      - talosclusters/finalizers
      - hosts/status
      - locations/status
      - nodepools/status
      - talosmachines/status
      - runnerconfigs/status
    verbs: [update, patch]
  - apiGroups: [lemnos.dev]
    resources: [runnerconfigs/finalizers]
    verbs: [update]
  - apiGroups: [lemnos.dev]
    resources: [clusterlogs, agentlogs]
    verbs: [get, create, update]
  - apiGroups: [lemnos.dev]
    resources: [rosters]
    verbs: [get, list, watch, create, update]
  - apiGroups: [lemnos.dev]
    resources: [locations]
    verbs: [get, list, watch]
  - apiGroups: [packs.lemnos.dev]
    resources: [clusterpacks, packdeliveries]
    verbs: [get, list, watch]
  - apiGroups: [packs.lemnos.dev]
    resources: [packinstalleds]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [packs.lemnos.dev]
    resources: [clusterpacks/status, packdeliveries/status, packinstalleds/status]
    verbs: [patch]
  - apiGroups: [packs.lemnos.dev]
    resources: [packinstalleds/finalizers]
    verbs: [update]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, create, delete]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list]
  - apiGroups: [instancetype.kubevirt.io]
    resources: [virtualmachineclusterinstancetypes]
    verbs: [get]
  - apiGroups: [kamaji.clastix.io]
    resources: [tenantcontrolplanes]
    verbs: [get, create, patch]
  # A hosted control plane's subnets must not overlap those of this cluster.
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kubernetes]
    verbs: [get]
  # For the provider, for clusters that are built on Cluster API, and to scale away the Machines that a pool has replaced.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets]
    verbs: [get, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments, machinehealthchecks]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [taloscontrolplanes]
    verbs: [get, create, patch]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [talosconfigtemplates]
    verbs: [create, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [lemnosclusters, lemnosmachines, lemnosmachinetemplates]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [lemnosclusters/status, lemnosmachines/status, lemnosmachinetemplates/status]
    verbs: [patch]
  - apiGroups: [lemnos.dev]
    resources: [{{ include "lemnos.requests" "" }}]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [lemnos.dev]
    resources: [{{ include "lemnos.requests" "/status" }}]
    verbs: [update, patch]
  - apiGroups: [lemnos.dev]
    resources: [{{ include "lemnos.requests" "/finalizers" }}, {{ include "lemnos.schedules" "/finalizers" }}]
    verbs: [update]
  # For the schedules.
  - apiGroups: [lemnos.dev]
    resources: [etcdmaintenances, talosmachineconfigbackups]
    verbs: [create, delete]
  - apiGroups: [lemnos.dev]
    resources: [hardeningprofiles, clustermaintenances, {{ include "lemnos.schedules" "" }}]
    verbs: [get, list, watch]
  - apiGroups: [lemnos.dev]
    resources: [hardeningprofiles/status, clustermaintenances/status, {{ include "lemnos.schedules" "/status" }}]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, create, update]
  # No list or watch: it reads a Secret only by its name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [create, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lemnos-manager
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lemnos-manager}
subjects:
  - {kind: ServiceAccount, name: lemnos-manager, namespace: {{ quote .Release.Namespace }}}
