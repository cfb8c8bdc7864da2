# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: albtargetcontrolconfigs.elbv2.k8s.aws
spec:
  group: elbv2.k8s.aws
  names:
    kind: ALBTargetControlConfig
    listKind: ALBTargetControlConfigList
    plural: albtargetcontrolconfigs
    singular: albtargetcontrolconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.image
      name: IMAGE
      type: string
    - jsonPath: .spec.destinationAddress
      name: DESTINATION
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Describes the ALB target control agent that is added to pods as a sidecar.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The agent's image and settings.
            properties:
              controlAddress:
                description: host:port on which the agent exchanges control messages with the load balancer.
                pattern: ^.+:[0-9]+$
                type: string
              dataAddress:
                description: host:port on which the agent takes requests from the load balancer.
                pattern: ^.+:[0-9]+$
                type: string
              destinationAddress:
                description: host:port of the application behind the agent.
                pattern: ^.+:[0-9]+$
                type: string
              image:
                description: The agent's container image.
                type: string
              maxConcurrency:
                default: 1
                description: How many requests the pod is given at once.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              protocolVersion:
                description: The protocol between load balancer and agent.
                enum:
                - HTTP1
                - HTTP2
                - GRPC
                type: string
              resources:
                description: The sidecar's requests and limits.
                properties:
                  claims:
                    items:
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: >-
                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: >-
                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
              rustLog:
                description: The agent's log level.
                enum:
                - debug
                - info
                - error
                type: string
              tlsCertPath:
                description: Path of the certificate that the agent shows the load balancer.
                type: string
              tlsKeyPath:
                description: Path of that certificate's private key.
                type: string
              tlsSecurityPolicy:
                description: The ELB security policy for those connections.
                type: string
            required:
            - image
            - dataAddress
            - controlAddress
            - destinationAddress
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
