replicas: 2
global: {team: edge}
settings: {layered: first, first: 1000000}
