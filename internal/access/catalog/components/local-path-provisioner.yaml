apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: local-path-provisioner
spec:
  version: 0.0.37
  namespace: local-path-storage
  note: From the release manifest.
  principals:
    - name: local-path-provisioner-service-account
      grants:
        - rules:
            - {apiGroups: [""], resources: [configmaps, nodes, persistentvolumeclaims, pods, pods/log], verbs: [get, list, watch]}
            - {apiGroups: [""], resources: [events], verbs: [create, patch]}
            - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, update, patch, delete]}
