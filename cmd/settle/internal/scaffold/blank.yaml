# How settle runs your operator. This is a template, because the folder has no
# CRDs and nothing that installs an operator: fill in the command, the CRDs and at
# least one component, then run "settle explore". Paths are relative to this file.
apiVersion: settle/v1
kind: Profile

operator:
  # Runs once, before any cluster starts.
  # build: [go, build, -o, "${BUILD_DIR}/manager", ./cmd]
  # Gets a KUBECONFIG for the test cluster. Each ${..._PORT} becomes a free port.
  command:
    - ./bin/manager
    # - --metrics-bind-address=127.0.0.1:${METRICS_PORT}
  # It sees what it sees in a Pod. Where Linux grants namespaces, each instance gets a private network.
  pod: {isolation: preferred}
  # env: {WATCH_NAMESPACE: default}
  # controller-runtime's metrics show when the work queues are idle. Without
  # them, each step waits for a quiet window.
  # metrics: http://127.0.0.1:${METRICS_PORT}/metrics
  # webhooks: {manifests: [config/webhook/manifests.yaml], port: 9443}

setup:
  # Files, folders or kustomizations.
  # crds: [config/crd/bases]
  # Kinds from other projects that the operator watches or creates.
  # stubCRDs:
  #   - {group: monitoring.coreos.com, version: v1, kind: ServiceMonitor, scope: Namespaced}
  # Objects that exist before the first step.
  # objects: [platform.yaml]

components:
  # Installed by creating a manifest, and uninstalled by deleting it.
  # cache:
  #   manifest: samples/cache.yaml
  #   ready: object.status.conditions.exists(c, c.type == "Available" && c.status == "True")
  # Or switched by merge patches on one of setup.objects.
  # dashboard:
  #   target: {apiVersion: example.com/v1, kind: Platform, name: default}
  #   install: {spec: {dashboard: {enabled: true}}}
  #   uninstall: {spec: {dashboard: {enabled: false}}}

# bounds:
#   settleWithin: 60s   # for each step
#   maxChanges: 6       # for each object and step

# Findings that you know about:
# accept:
#   - {class: leak, object: "ConfigMap/*", reason: kept on purpose}
