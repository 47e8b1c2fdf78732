version: "2"

run:
  tests: true
  timeout: 20m
  build-tags: [corpus, release, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - fatcontext
    - gocritic
    - gocyclo
    - godox
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # There is nowhere left to report a failed write to a terminal.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Messages start with names such as Talos, which ST1005 takes for a slip.
      checks: [all, -ST1000, -ST1003, -ST1005]
    thelper:
      test:
        begin: false
      tb:
        name: false
        begin: false
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        text: "^error-strings:"
      # Clusters with an older config contract have only the v1alpha1 fields.
      - linters: [staticcheck]
        path: ^internal/(engine/render|compiler/adopt)/
        text: "^SA1019: .*\\.(NetworkHostname|NetworkInterfaces|NameServers|MachineRegistries|RegistryMirrors) "

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [lemnos.dev/lemnos]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
