apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: reporter
spec:
  version: 1.4.0
  namespace: reporting
  note: It reads pods.
  principals:
    - name: reporter # A ServiceAccount in the component's namespace.
      createsRBAC: true
      grants:
        - rules: # Without namespaces, they hold in the whole cluster.
            - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
            - {nonResourceURLs: [/metrics], verbs: [get]}
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
    - kind: Group
      name: analysts
      grants:
        - namespaces: [$namespace, shop]
          rules:
            - {apiGroups: [""], resources: [pods/log], verbs: [get]}
