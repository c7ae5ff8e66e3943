@serving
Feature: CRDs that two components share
  KServe and ModelMesh both ship the InferenceService and ServingRuntime CRDs,
  in different variants. The cluster must hold one definition that serves both.

  Scenario Outline: The shared CRDs keep both components' fields when <second> follows <first>
    When I install <first>
    And I install <second>
    Then the cluster settles within 30 seconds
    And the CRD "servingruntimes.serving.kserve.io" changed at most 4 times
    And the CRD "inferenceservices.serving.kserve.io" changed at most 4 times
    And no write was rejected
    And the field "spec.versions[v1alpha1].schema.openAPIV3Schema.properties.spec.properties.protocolVersions" of the CRD "servingruntimes.serving.kserve.io" is present
    And the field "spec.versions[v1alpha1].schema.openAPIV3Schema.properties.spec.properties.multiModel" of the CRD "servingruntimes.serving.kserve.io" is present

    Examples:
      | first     | second    |
      | kserve    | modelmesh |
      | modelmesh | kserve    |

  Scenario: The component that stays keeps its fields
    Given I install kserve
    And I install modelmesh
    When I uninstall modelmesh
    Then the field "spec.versions[v1alpha1].schema.openAPIV3Schema.properties.spec.properties.protocolVersions" of the CRD "servingruntimes.serving.kserve.io" is present

  @built-in-kserve
  Scenario: An edit of a shared CRD is undone
    Given I install kserve
    When I patch the CRD "servingruntimes.serving.kserve.io" with:
      """
      metadata:
        labels:
          app.kubernetes.io/part-of: something-else
      """
    Then the field "metadata.labels[app.kubernetes.io/part-of]" of the CRD "servingruntimes.serving.kserve.io" is "kserve"

  Scenario: Swapping one component for the other in a single write
    Given I install kserve
    When I install modelmesh while uninstalling kserve
    Then the CRD "servingruntimes.serving.kserve.io" changed at most 4 times
    And nothing has leaked
