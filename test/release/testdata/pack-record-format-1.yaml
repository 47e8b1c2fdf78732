apiVersion: v1
data:
  record.json: '{"format":1,"name":"shop","revisions":[{"number":1,"pack":"shop-1","version":"1.2.0","digest":"sha256:1dacc43735e200a3d5bf2d67dc737fe0b9a44f46c8abb82d5f8895b33694f213","at":"2026-03-01T12:00:00Z"}],"unfinished":{"number":2,"pack":"shop-2","version":"1.3.0","digest":"sha256:1dacc43735e200a3d5bf2d67dc737fe0b9a44f46c8abb82d5f8895b33694f213","at":"2026-03-01T12:00:00Z"},"inventory":[{"apiVersion":"v1","kind":"ConfigMap","namespace":"shop","name":"settings","fingerprint":"0123abcd","passing":true,"adopted":true}]}'
kind: ConfigMap
metadata:
  labels:
    packs.lemnos.dev/record: shop
  name: lemnos-pack-shop
  namespace: kube-system
