settings: {layered: second}
extra: {enabled: false}
