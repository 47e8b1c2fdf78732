resources: [app.yaml]
configMapGenerator:
  - name: settings
    literals: [mode=base]
