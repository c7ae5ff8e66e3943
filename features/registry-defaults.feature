@registry
Feature: A registry's spec holds no defaults
  A default that is stored in a spec is frozen there, and the registry misses
  the next release's. The operator removes it and reports it in status instead.

  Background:
    Given I install modelregistry

  Scenario: Defaults are removed on creation
    When I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc:
          image: quay.io/opendatahub/mlmd-grpc-server:latest
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: 100m, memory: 256Mi}
        rest:
          image: quay.io/opendatahub/model-registry:latest
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: 100m, memory: 256Mi}
        istio:
          authProvider: opendatahub-auth-provider
          authConfigLabels: {security.opendatahub.io/authorization-group: default}
          gateway:
            grpc: {tls: {mode: SIMPLE, credentialName: default-modelregistry-cert}}
            rest: {tls: {mode: SIMPLE, credentialName: default-modelregistry-cert}}
        mysql: {host: db, database: registry, username: registry}
      """
    Then the ModelRegistry "default/models" leaves these fields to their defaults:
      | spec.grpc.image                            |
      | spec.grpc.resources                        |
      | spec.rest.image                            |
      | spec.rest.resources                        |
      | spec.istio.authProvider                    |
      | spec.istio.authConfigLabels                |
      | spec.istio.gateway.grpc.tls.credentialName |
      | spec.istio.gateway.rest.tls.credentialName |
    And the field "metadata.generation" of the ModelRegistry "default/models" is "1"
    And the field "spec.mysql.host" of the ModelRegistry "default/models" is "db"

  Scenario: Defaults are removed again when a registry is recreated
    Given I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {image: "quay.io/opendatahub/mlmd-grpc-server:latest"}
        rest: {image: "quay.io/opendatahub/model-registry:latest"}
        mysql: {host: db, database: registry, username: registry}
      """
    When I delete the ModelRegistry "default/models"
    And I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {image: "quay.io/opendatahub/mlmd-grpc-server:latest"}
        rest: {image: "quay.io/opendatahub/model-registry:latest"}
        mysql: {host: db, database: registry, username: registry}
      """
    Then the ModelRegistry "default/models" leaves these fields to their defaults:
      | spec.grpc.image |
      | spec.rest.image |

  Scenario: The defaults in effect are reported in status
    When I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {}
        rest: {}
        mysql: {host: db, database: registry, username: registry}
      """
    Then the field "status.specDefaults" of the ModelRegistry "default/models" contains "quay.io/opendatahub/model-registry:latest"
    And the field "spec.template.spec.containers[rest-container].image" of the Deployment "default/models" has the current default "quay.io/opendatahub/model-registry:latest"

  Scenario: The reset annotation returns custom values to their defaults
    Given I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {image: "example.com/custom/grpc:v7"}
        rest:
          image: example.com/custom/rest:v7
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
        mysql: {host: db, database: registry, username: registry}
      """
    When I patch the ModelRegistry "default/models" with:
      """
      metadata:
        annotations:
          modelregistry.opendatahub.io/reset-spec-defaults: "true"
      """
    Then the ModelRegistry "default/models" leaves these fields to their defaults:
      | spec.grpc.image     |
      | spec.grpc.resources |
      | spec.rest.image     |
      | spec.rest.resources |
    And the field "metadata.annotations[modelregistry.opendatahub.io/reset-spec-defaults]" of the ModelRegistry "default/models" is absent
