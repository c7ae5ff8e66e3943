@no-probe
Feature: A workload with volumes

  Scenario: A Broker comes, shrinks and goes
    Given I install broker and orders
    Then every component is ready
    And a forced reconcile changes nothing
    When I patch the Broker "broker" with:
      """
      spec: {replicas: 1}
      """
    And I uninstall orders
    And I uninstall broker
    Then nothing has leaked
