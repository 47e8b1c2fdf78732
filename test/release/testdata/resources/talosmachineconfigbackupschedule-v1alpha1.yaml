apiVersion: lemnos.dev/v1alpha1
kind: TalosMachineConfigBackupSchedule
metadata: {name: stored, namespace: team}
spec:
  ageRecipients: [test-age-recipients]
  cluster: prod
  cron: test-cron
  encryption: none
  interval: test-interval
  keepRequests: 3
  retention: {count: 3, maxAge: test-max-age}
  s3:
    caFile: test-ca-file
    endpoint: test-endpoint
    pathStyle: true
    region: test-region
    secretRef: {name: test-name}
  store: test-store
  suspend: true
  timeZone: test-time-zone
  volume: {claimName: test-claim-name}
status:
  active: test-active
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  lastBackup: {durable: true, id: test-id, store: test-store}
  lastScheduleTime: '2026-03-01T12:00:00Z'
  lastSuccessTime: '2026-03-01T12:00:00Z'
  nextScheduleTime: '2026-03-01T12:00:00Z'
  observedGeneration: 3
