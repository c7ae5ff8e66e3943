# The deployed operator's webhook, for a cluster in which settle stands in for cert-manager.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: reference-system}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: webhook, namespace: reference-system}
spec:
  dnsNames: [webhook.reference-system.svc]
  issuerRef: {kind: Issuer, name: self-signed}
  secretName: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: reference-operator
  annotations: {cert-manager.io/inject-ca-from: reference-system/webhook}
webhooks:
  - name: registries.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: webhook, namespace: reference-system, path: /mutate-modelregistry-opendatahub-io-v1alpha1-modelregistry}
    rules:
      - {apiGroups: [modelregistry.opendatahub.io], apiVersions: ["*"], resources: [modelregistries], operations: [CREATE, UPDATE]}
