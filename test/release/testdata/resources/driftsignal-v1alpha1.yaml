apiVersion: lemnos.dev/v1alpha1
kind: DriftSignal
metadata: {name: stored, namespace: team}
spec:
  aspects: [test-aspects]
  cluster: prod
  diff: [test-diff]
  message: test-message
  node: test-node
  pack: test-pack
  state: NeedsPerson
