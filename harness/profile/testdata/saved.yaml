apiVersion: config.example.com/v1
kind: Ingress
metadata: {name: cluster, uid: 5f0c, resourceVersion: "7"}
status: {domain: apps.example.com}
---
apiVersion: example.com/v1
kind: Platform
metadata: {name: main, uid: 9a1e, resourceVersion: "8"}
status: {phase: Ready}
