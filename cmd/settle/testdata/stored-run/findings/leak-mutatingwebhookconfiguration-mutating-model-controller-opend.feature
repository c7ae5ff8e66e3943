# FAIL  leak  MutatingWebhookConfiguration/mutating.model-controller.opendatahub.io
#       is still there, although what it was made for is gone, since "I uninstall kserve"
#       fix: set an owner reference of matching scope, or delete the object on uninstall
Feature: No leak on MutatingWebhookConfiguration/mutating.model-controller.opendatahub.io

  Scenario: Test
    When I install kserve
    And I uninstall kserve
