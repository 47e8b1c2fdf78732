replicas: 1
global: {team: none}
settings: {kept: default, removed: default, layered: default}
extra: {enabled: true}
