apiVersion: lemnos.dev/v1alpha1
kind: AgentLog
metadata: {name: stored, namespace: team}
cursors:
- {sequence: 3, spool: test-spool}
dropped: 3
events:
- {at: '2026-03-01T12:00:00Z', message: test-message, reason: AsDeclared, subject: test-subject}
lost: 3
