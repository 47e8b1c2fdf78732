# The rights of an in-house component. This is a file for the compiler, and no manifest:
#   lemnos compile component --descriptor examples/access/component.yaml --cluster prod
apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: reporter
spec:
  version: 1.4.0
  namespace: reporting
  principals:
    - name: reporter # A ServiceAccount in the component's namespace.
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
