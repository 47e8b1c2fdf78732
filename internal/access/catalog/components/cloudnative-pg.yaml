apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: cloudnative-pg
spec:
  version: 1.30.0
  namespace: cnpg-system
  note: From the release manifest. The operator makes a Role and a RoleBinding for each database.
  principals:
    - name: cnpg-manager
      createsRBAC: true
      grants:
        - rules:
            - {apiGroups: [""], resources: [configmaps, secrets, services], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [""], resources: [configmaps/status, secrets/status], verbs: [get, update, patch]}
            - {apiGroups: [""], resources: [events], verbs: [create, patch]}
            - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
            - {apiGroups: [""], resources: [persistentvolumeclaims, pods, pods/exec], verbs: [get, list, watch, create, patch, delete]}
            - {apiGroups: [""], resources: [pods/status], verbs: [get]}
            - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, create, update, patch]}
            - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [get, patch]}
            - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
            - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
            - {apiGroups: [monitoring.coreos.com], resources: [podmonitors], verbs: [get, list, watch, create, patch, delete]}
            - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [postgresql.cnpg.io], resources: [backups, clusters, databaseroles, databases, poolers, publications, scheduledbackups, subscriptions], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [postgresql.cnpg.io], resources: [backups/status, databases/status, publications/status, scheduledbackups/status, subscriptions/status], verbs: [get, update, patch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [clusterimagecatalogs, imagecatalogs], verbs: [get, list, watch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [clusters/finalizers, databaseroles/finalizers, poolers/finalizers], verbs: [update]}
            - {apiGroups: [postgresql.cnpg.io], resources: [clusters/status, databaseroles/status, failoverquorums/status, poolers/status], verbs: [get, watch, update, patch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums], verbs: [get, list, watch, create, delete]}
            - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [get, list, watch, create, update, patch]}
            - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [get, list, watch, create, patch]}
