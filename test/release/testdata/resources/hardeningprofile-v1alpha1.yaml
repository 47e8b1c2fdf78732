apiVersion: lemnos.dev/v1alpha1
kind: HardeningProfile
metadata: {name: stored, namespace: team}
spec:
  description: test-description
  patches:
  - {inline: test-inline, role: worker}
  sysctls: {key: test-sysctls}
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  observedGeneration: 3
