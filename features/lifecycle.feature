@all-components
Feature: Life with every component
  Restarts, upgrades and changes of mind end in a cluster at rest.

  Scenario: Changing one's mind before the operator has finished
    When I install kserve, modelmesh and modelregistry without waiting
    And I uninstall kserve and modelregistry without waiting
    And I install kserve
    Then the cluster settles
    And the CRD "servingruntimes.serving.kserve.io" exists
    And nothing has leaked

  @built-in-kserve
  Scenario: An unmanaged component is left as it is
    Given I install kserve
    When I leave kserve unmanaged
    Then the Deployment "opendatahub/kserve-controller-manager" exists
    And the users' objects are intact

  @upgrade
  Scenario: An upgrade leaves installed components in service
    Given the operator starts at version "previous"
    And I install kserve, modelmesh and modelregistry
    When I upgrade the operator
    Then the field "status.phase" of the DataScienceCluster "default-dsc" is "Ready"
    And the users' objects are intact
    And no write was rejected
