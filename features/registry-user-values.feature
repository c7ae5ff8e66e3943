@registry
Feature: A registry keeps what its user chose
  Removing defaults must not remove anything else.

  Background:
    Given I install modelregistry

  Scenario: Images from elsewhere and custom mesh settings are kept
    When I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {image: "example.com/custom/grpc:v7"}
        rest: {image: "example.com/custom/rest:v7"}
        istio:
          authProvider: my-provider
          gateway:
            domain: models.example.org
            grpc: {}
            rest: {tls: {mode: SIMPLE, credentialName: my-certificate}}
        mysql: {host: db, database: registry, username: registry}
      """
    Then the ModelRegistry "default/models" keeps these values of the user:
      | spec.grpc.image                            | example.com/custom/grpc:v7 |
      | spec.rest.image                            | example.com/custom/rest:v7 |
      | spec.istio.authProvider                    | my-provider                |
      | spec.istio.gateway.domain                  | models.example.org         |
      | spec.istio.gateway.rest.tls.credentialName | my-certificate             |

  Scenario: A pinned tag of the default image is kept, and so are custom resources
    When I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc: {}
        rest:
          image: quay.io/opendatahub/model-registry:pinned
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
        mysql: {host: db, database: registry, username: registry}
      """
    Then the ModelRegistry "default/models" keeps these values of the user:
      | spec.rest.image                | quay.io/opendatahub/model-registry:pinned |
      | spec.rest.resources.limits.cpu | 2                                         |
    And the field "spec.template.spec.containers[rest-container].image" of the Deployment "default/models" is "quay.io/opendatahub/model-registry:pinned"

  Scenario: A tag pinned later in a fully custom registry is kept
    Given I apply:
      """
      apiVersion: modelregistry.opendatahub.io/v1alpha1
      kind: ModelRegistry
      metadata: {name: models, namespace: default}
      spec:
        grpc:
          image: example.com/custom/grpc:v7
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
        rest:
          image: example.com/custom/rest:v7
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
        mysql: {host: db, database: registry, username: registry}
      """
    When I patch the ModelRegistry "default/models" with:
      """
      spec:
        rest: {image: "quay.io/opendatahub/model-registry:pinned"}
      """
    Then the ModelRegistry "default/models" keeps these values of the user:
      | spec.rest.image                | quay.io/opendatahub/model-registry:pinned |
      | spec.rest.resources.limits.cpu | 2                                         |
