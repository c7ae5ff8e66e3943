@registry @upgrade
Feature: Registries follow an upgrade of the operator
  The previous release stored its defaults in every registry's spec.

  Background:
    Given the operator starts at version "previous"
    And I install modelregistry

  Scenario: A registry that chose nothing moves to the new images
    Given I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {}
        rest: {}
        mysql: {host: db, database: registry, username: registry}
      """
    And the field "spec.rest.image" of the ModelRegistry "default/models" is present
    When I upgrade the operator
    Then the ModelRegistry "default/models" leaves these fields to their defaults:
      | spec.grpc.image     |
      | spec.grpc.resources |
      | spec.rest.image     |
      | spec.rest.resources |
    And the field "spec.template.spec.containers[grpc-container].image" of the Deployment "default/models" has the current default "quay.io/opendatahub/mlmd-grpc-server:latest"
    And the field "spec.template.spec.containers[rest-container].image" of the Deployment "default/models" has the current default "quay.io/opendatahub/model-registry:latest"

  Scenario: A registry keeps its custom resources while its image moves on
    Given I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {}
        rest:
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
        mysql: {host: db, database: registry, username: registry}
      """
    When I upgrade the operator
    Then the ModelRegistry "default/models" keeps these values of the user:
      | spec.rest.resources.limits.cpu    | 2   |
      | spec.rest.resources.limits.memory | 1Gi |
    And the field "spec.template.spec.containers[rest-container].image" of the Deployment "default/models" has the current default "quay.io/opendatahub/model-registry:latest"
