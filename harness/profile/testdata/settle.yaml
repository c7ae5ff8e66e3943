# Uses every field that goes with a command.
apiVersion: settle/v1
kind: Profile
operator:
  build: [go, build, -o, "${BUILD_DIR}/manager", ./cmd]
  command: ["${BUILD_DIR}/manager", --workers, 010, "--metrics=127.0.0.1:${METRICS_PORT}"]
  env:
    DEBUG: true
    RELEASE: 1.10
    GREETING: ${SETTLE_TEST_GREETING:-grüß dich}
  metrics: https://127.0.0.1:${METRICS_PORT}/metrics
  health: http://127.0.0.1:${HEALTH_PORT}/readyz
  webhooks:
    manifests: [bundle.yaml]
    port: ${WEBHOOK_PORT}
  copy:
    manifests/old.yaml: old.yaml
  processes:
    sidecar:
      command: [./sidecar]
  versions:
    v1.0:
      env: {RELEASE: "1.0"}
      crds: [old.yaml]
  rbac:
    manifests: bundle.yaml
  fixedPorts: false
setup:
  crds: [bundle.yaml]
  stubCRDs:
    - {group: gateway.networking.k8s.io, version: v1, kind: Gateway}
    - {group: gateway.networking.k8s.io, version: v1beta1, kind: Gateway}
  objects: [platform.yaml]
  standInImages: [example.com/web:1]
components:
  web:
    target: {apiVersion: example.com/v1, kind: Platform, name: main}
    install: {spec: {web: {enabled: true, replicas: 2, since: 2026-01-02}}}
    uninstall: {spec: {web: null}}
    unmanaged: {spec: {web: {paused: true}}}
    ready: object.status.web == "${literal}"
    requires: [cache]
  cache:
    manifest: cache.yaml
    userObjects: [platform.yaml]
    conflicts: []
bounds:
  settleWithin: 2m
  maxChanges: 9
  maxNoOpRate: 0.5
accept:
  - class: leak
    object: ConfigMap/*
    field: data.*
    reason: kept on purpose
    expires: 2030-01-31
