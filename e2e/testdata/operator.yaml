# The reference operator, deployed as Kubebuilder's manifests would. The tests fill in FAULT.
apiVersion: v1
kind: Namespace
metadata:
  name: reference-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reference-operator, namespace: reference-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reference-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: reference-operator, namespace: reference-system}
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: reference-system}
spec:
  selector: {app: reference-operator}
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reference-operator, namespace: reference-system}
spec:
  selector:
    matchLabels: {app: reference-operator}
  template:
    metadata:
      labels: {app: reference-operator}
    spec:
      serviceAccountName: reference-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: settle-e2e-operator:latest
          imagePullPolicy: IfNotPresent
          command: [/settle, reference-operator, --in-cluster, --faults=FAULT]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: certificate
          secret: {secretName: webhook}
