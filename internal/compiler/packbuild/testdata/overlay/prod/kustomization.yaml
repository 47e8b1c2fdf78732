resources: [../base]
namespace: prod
namePrefix: prod-
images: [{name: web, newName: registry.example.com/web, newTag: "1.10"}]
configMapGenerator:
  - name: settings
    behavior: merge
    literals: [debug=no]
patches:
  - patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}"
