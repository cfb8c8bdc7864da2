# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalaccelerators.aga.k8s.aws
spec:
  group: aga.k8s.aws
  names:
    kind: GlobalAccelerator
    listKind: GlobalAcceleratorList
    plural: globalaccelerators
    singular: globalaccelerator
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: ACCELERATOR-NAME
      type: string
    - jsonPath: .status.dnsName
      name: DNS-NAME
      type: string
    - jsonPath: .status.status
      name: STATUS
      type: string
    - jsonPath: .status.acceleratorARN
      name: ARN
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An AWS Global Accelerator in front of load balancers.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The accelerator and its listeners.
            properties:
              ipAddressType:
                default: IPV4
                description: The address families on which clients connect.
                enum:
                - IPV4
                - DUAL_STACK
                type: string
              ipAddresses:
                description: Static addresses out of your own pools. They cannot be changed later.
                items:
                  type: string
                maxItems: 2
                minItems: 1
                type: array
              listeners:
                items:
                  properties:
                    clientAffinity:
                      default: NONE
                      description: Whether a client address always reaches the same endpoint.
                      enum:
                      - SOURCE_IP
                      - NONE
                      type: string
                    endpointGroups:
                      description: The endpoint groups, at most one for each region.
                      items:
                        properties:
                          endpoints:
                            items:
                              properties:
                                clientIPPreservationEnabled:
                                  default: true
                                  description: Let the endpoint see clients' own addresses.
                                  type: boolean
                                endpointID:
                                  description: ARN of a load balancer.
                                  maxLength: 255
                                  type: string
                                name:
                                  description: Name of the Service, Ingress or Gateway.
                                  type: string
                                namespace:
                                  description: Its namespace, if not this object's. Another one must grant the reference.
                                  type: string
                                type:
                                  description: The kind of object whose load balancer is meant, or EndpointID for an ARN.
                                  enum:
                                  - EndpointID
                                  - Service
                                  - Ingress
                                  - Gateway
                                  type: string
                                weight:
                                  default: 128
                                  description: Its share of the group's traffic, relative to the other weights.
                                  format: int32
                                  maximum: 255
                                  minimum: 0
                                  type: integer
                              required:
                              - type
                              type: object
                              x-kubernetes-validations:
                              - message: type EndpointID takes endpointID, the other types take name, and none takes both
                                rule: >-
                                  has(self.endpointID) == (self.type == 'EndpointID') && has(self.name) !=
                                  has(self.endpointID)
                            type: array
                          portOverrides:
                            description: Listener ports that lead to another port on the endpoints.
                            items:
                              properties:
                                endpointPort:
                                  format: int32
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                listenerPort:
                                  format: int32
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                              required:
                              - listenerPort
                              - endpointPort
                              type: object
                            type: array
                          region:
                            description: The region of the endpoints. The default is the cluster's region.
                            maxLength: 255
                            type: string
                          trafficDialPercentage:
                            default: 100
                            description: The percentage of this region's traffic that is sent to this group.
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        type: object
                      type: array
                    portRanges:
                      description: The ports. If absent, they are discovered from the only endpoint.
                      items:
                        properties:
                          fromPort:
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          toPort:
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        required:
                        - fromPort
                        - toPort
                        type: object
                        x-kubernetes-validations:
                        - message: "the range runs backwards: swap fromPort and toPort"
                          rule: self.toPort >= self.fromPort
                      maxItems: 10
                      minItems: 1
                      type: array
                    protocol:
                      description: The protocol. If absent, it is discovered from the only endpoint.
                      enum:
                      - TCP
                      - UDP
                      type: string
                  type: object
                type: array
              name:
                description: Name of the accelerator, instead of a generated one.
                maxLength: 64
                minLength: 1
                pattern: ^[a-zA-Z0-9_-]{1,64}$
                type: string
              tags:
                additionalProperties:
                  type: string
                description: Tags for the accelerator.
                type: object
            type: object
          status:
            description: The accelerator as AWS last reported it.
            properties:
              acceleratorARN:
                type: string
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              dnsName:
                description: The name that resolves to its IPv4 addresses.
                type: string
              dualStackDnsName:
                description: The name that resolves to its addresses of both families.
                type: string
              ipSets:
                description: Its static addresses, by family.
                items:
                  properties:
                    ipAddressFamily:
                      type: string
                    ipAddresses:
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              observedGeneration:
                description: The generation that was last reconciled.
                format: int64
                type: integer
              status:
                description: The accelerator's state, such as IN_PROGRESS or DEPLOYED.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
