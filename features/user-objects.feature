@serving
Feature: Users' objects survive
  Components come and go. What users have stored in their kinds stays, field for field.

  Scenario: A runtime keeps its fields when the other component arrives
    Given I install kserve
    And I apply:
      """
      apiVersion: serving.kserve.io/v1alpha1
      kind: ServingRuntime
      metadata: {name: my-runtime, namespace: default}
      spec:
        protocolVersions: [v2]
        containers: [{name: server, image: example.com/custom/rest:v7}]
      """
    When I install modelmesh
    Then the field "spec.protocolVersions[0]" of the ServingRuntime "default/my-runtime" is "v2"
    And the users' objects are intact

  Scenario: Uninstalling both components keeps the CRDs and what is stored in them
    Given I install kserve and modelmesh
    And I apply:
      """
      apiVersion: serving.kserve.io/v1alpha1
      kind: ServingRuntime
      metadata: {name: my-runtime, namespace: default}
      spec:
        containers: [{name: server, image: example.com/custom/rest:v7}]
      """
    When I uninstall kserve and modelmesh
    Then the CRD "inferenceservices.serving.kserve.io" exists
    And the ServingRuntime "default/my-runtime" exists
    And the users' objects are intact
    And nothing has leaked

  Scenario Outline: Deleting the top-level resource in the <manner> keeps users' objects
    Given I install kserve
    When I delete the top-level resource in the <manner>
    Then the CRD "servingruntimes.serving.kserve.io" exists
    And the users' objects are intact
    And nothing has leaked

    Examples:
      | manner     |
      | background |
      | foreground |
