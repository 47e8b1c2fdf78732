apiVersion: v2
name: extra
version: 0.1.0
