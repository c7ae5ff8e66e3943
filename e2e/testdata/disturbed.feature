@no-probe
Feature: Disturbances of an operator's requests

  Scenario: A kill and an API error leave no trace
    Given its next write to the Service "opendatahub/kserve-webhook-server-service" will fail with 500
    And the operator will be killed after it writes the Deployment "opendatahub/kserve-controller-manager"
    When I install kserve
    Then every component is ready
