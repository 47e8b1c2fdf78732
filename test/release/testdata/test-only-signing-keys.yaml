# Keys for tests. They belong to no cluster.
apiVersion: v1
data:
  signing.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1DNENBUUF3QlFZREsyVndCQ0lFSUd4bGJXNXZjeUIwWlhOMExXOXViSGtnYzJsbmJtbHVaeUJyWlhrZ01EQXcKLS0tLS1FTkQgUFJJVkFURSBLRVktLS0tLQo=
  trusted.pem: LS0tLS1CRUdJTiBQVUJMSUMgS0VZLS0tLS0KTUNvd0JRWURLMlZ3QXlFQXo5dzBCeVZsZEw2eUxUMDRGTkMrQXBJRWRHdFhZT0tCME0yb2FOdU94TmM9Ci0tLS0tRU5EIFBVQkxJQyBLRVktLS0tLQo=
kind: Secret
metadata:
  name: lemnos-signing-keys
  namespace: lemnos-system
