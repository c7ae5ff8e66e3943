@no-probe
Feature: A component with a webhook and a workload

  Scenario: A registry comes and goes
    Given I install modelregistry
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
    Then the field "status.availableReplicas" of the Deployment "default/models" is "1"
    And a forced reconcile changes nothing
    When I delete the ModelRegistry "default/models"
    Then the Deployment "default/models" does not exist
