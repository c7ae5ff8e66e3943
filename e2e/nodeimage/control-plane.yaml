# kubeadm's patch for each control plane pod; build.sh fills in COMPONENT.
# The pods run the node's own binary inside the pause image, so the node has no large image to unpack.
spec:
  containers:
    - name: COMPONENT
      image: localhost/settle/pause:1
      securityContext: {runAsUser: 0, runAsGroup: 0}
      # A busy host must not make the kubelet restart the control plane in the middle of a test.
      livenessProbe: null
      startupProbe: {initialDelaySeconds: 0, periodSeconds: 1, failureThreshold: 240}
      volumeMounts:
        - {name: programs, mountPath: /usr/local/bin, readOnly: true}
  volumes:
    - name: programs
      hostPath: {path: /usr/local/bin, type: Directory}
