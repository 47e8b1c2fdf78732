apiVersion: access.lemnos.dev/v1alpha1
kind: PermissionSnapshot
metadata:
  name: prod
  namespace: team
spec:
  payload: H4sIAAAAAAAA/0xPPW4yMRC9y6u9kneRvsLdV+UASRVEYbwDGeH1WGMvQULcPbIJAU335v1ecRBdfIUbDeiSWanAYbLTv8FuBjt+jJOz1ln7CYNFZoJDqcqhwiBL5MBNscXeF4qcCDuDQBw5HeFgx2nj92GGgXwn0k6NtCQpQ/bhVBqdLrTkCre94sRphsObypphkPzSAiUNwceI284gqxw49szr46+URStpq6ScAmcf4f7c3knPHOh/CLKm+rR9kTWkZB+ecOt/MziqT/UeVmTVX4KfhyxzeRX2ZeVLcluk66PhmXTfX0eq7eMz93Ed61S6+3agm+5u9/sJAAD//6pTS0+cAQAA
  signature:
    keyID: 51c3cb0cd72f6f1e
    value: h9gX22c2JL1wUc63J7QjXPCoUZtnUN3U9YRPqBGKuY6CibpqmWJnj9JOo52p7gLCwtUo1tecUNY6o/41IV6HCw==
  subject: team/prod
  version: 7
