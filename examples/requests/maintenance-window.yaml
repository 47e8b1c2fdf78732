# Holds every change until Saturday, from 02:00 in Berlin for four hours. Backups go on at any time.
apiVersion: lemnos.dev/v1alpha1
kind: ClusterMaintenance
metadata:
  name: saturdays
spec:
  cluster: prod
  blockOutsideWindows: true
  windows:
    - cron: "0 2 * * SAT"
      duration: 4h
      timeZone: Europe/Berlin
