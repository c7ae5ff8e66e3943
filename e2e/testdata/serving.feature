@no-probe
Feature: Components that share CRDs

  Scenario: One of two components stays
    Given I install kserve and modelmesh
    Then a forced reconcile changes nothing
    When I uninstall modelmesh
    Then nothing has leaked
    And the users' objects are intact
