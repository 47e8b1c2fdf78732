apiVersion: packs.lemnos.dev/v1alpha1
kind: PackInstalled
metadata: {name: stored, namespace: team}
spec:
  cluster: prod
  delivery: test-delivery
  dependsOn: [test-depends-on]
  name: test-name
  pack: test-pack
  removal: delete
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  corrections: ['2026-03-01T12:00:00Z']
  inventory: [test-inventory]
  observedGeneration: 3
  reapplied: test-reapplied
  revisions:
  - {at: '2026-03-01T12:00:00Z', digest: test-digest, number: 3, pack: test-pack, version: test-version}
  run: test-run
  unfinished: {at: '2026-03-01T12:00:00Z', digest: test-digest, number: 3, pack: test-pack, version: test-version}
