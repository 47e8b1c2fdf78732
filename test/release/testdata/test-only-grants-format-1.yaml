format: 1
pools:
  - name: general
    tokens:
      - token: test-only.0000000000000000
        notAfter: 2026-03-01T12:00:00Z
      - sha256: bb310ae75eb4a77421ea0d52b9db9a10d93be149185126cbfdada35d55c970e9
    machines:
      - names: [prod-general-0]
        addresses: [192.0.2.21]
  - name: any
    anyMachine: true
