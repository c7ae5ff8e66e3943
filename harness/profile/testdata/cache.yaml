apiVersion: v1
kind: Namespace
metadata: {name: caches}
---
apiVersion: example.com/v1
kind: Cache
metadata: {name: small, namespace: caches}
