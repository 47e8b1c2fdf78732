apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "web.name" . }}
data:
  settings: {{ toJson .Values.settings | quote }}
  release: {{ toJson .Release | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  hasApps: {{ .Capabilities.APIVersions.Has "apps/v1" | quote }}
  found: {{ lookup "v1" "Secret" "default" "a" | toJson | quote }}
  banner: |
    {{- .Files.Get "banner.txt" | nindent 4 }}
