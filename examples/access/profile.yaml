apiVersion: access.lemnos.dev/v1alpha1
kind: RBACProfile
metadata:
  name: shop-ci
spec:
  clusters: [prod]
  principal: {kind: ServiceAccount, namespace: shop, name: ci}
  grants:
    - permissionSets: [deploy]
      namespaces: [shop]
