apiVersion: example.com/v1
kind: Platform
metadata: {name: main, namespace: apps}
