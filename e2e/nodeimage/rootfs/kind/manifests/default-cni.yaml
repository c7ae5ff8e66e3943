# kind insists on creating something here. The pod network itself needs no object.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pod-network
  namespace: kube-system
data:
  configuration: /etc/cni/net.d/10-pods.conflist
