apiVersion: v1
kind: Secret
metadata: {name: "bootstrap-token-{{ .Token.ID }}", namespace: kube-system}
type: bootstrap.kubernetes.io/token
stringData:
  token-id: "{{ .Token.ID }}"
  token-secret: "{{ .Token.Secret }}"
  usage-bootstrap-authentication: "true"
  auth-extra-groups: system:bootstrappers:nodes
