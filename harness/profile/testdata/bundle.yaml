apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: platforms.example.com}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: defaults}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: manager, namespace: system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: system}
