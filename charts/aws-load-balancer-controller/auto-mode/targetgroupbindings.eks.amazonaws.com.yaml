# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetgroupbindings.eks.amazonaws.com
spec:
  group: eks.amazonaws.com
  names:
    kind: TargetGroupBinding
    listKind: TargetGroupBindingList
    plural: targetgroupbindings
    singular: targetgroupbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serviceRef.name
      name: SERVICE-NAME
      type: string
    - jsonPath: .spec.serviceRef.port
      name: SERVICE-PORT
      type: string
    - jsonPath: .spec.targetType
      name: TARGET-TYPE
      type: string
    - jsonPath: .spec.targetGroupARN
      name: ARN
      priority: 1
      type: string
    - jsonPath: .spec.targetGroupName
      name: NAME
      priority: 2
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Registers the pods or nodes of a Service in an existing target group, and keeps
          them up to date.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The target group, and the Service that provides its targets.
            properties:
              assumeRoleExternalId:
                description: The external ID that the role's trust policy asks for.
                type: string
              iamRoleArnToAssume:
                description: A role to assume for a target group in another account.
                type: string
              ipAddressType:
                description: The address family of the targets. Read from the target group if absent.
                enum:
                - ipv4
                - ipv6
                type: string
              multiClusterTargetGroup:
                description: "Set when other clusters register targets in this group too: only this cluster's own are then removed."
                type: boolean
              networking:
                description: >-
                  Traffic to allow in the security groups of the targets. Without it they are
                  left alone.
                properties:
                  ingress:
                    description: Inbound rules.
                    items:
                      properties:
                        from:
                          description: The sources that may connect.
                          items:
                            description: "One source: an address range or a security group."
                            properties:
                              ipBlock:
                                properties:
                                  cidr:
                                    description: An IPv4 or IPv6 range, such as 10.0.0.0/16.
                                    type: string
                                required:
                                - cidr
                                type: object
                              securityGroup:
                                properties:
                                  groupID:
                                    description: ID of the security group.
                                    type: string
                                required:
                                - groupID
                                type: object
                            type: object
                          type: array
                        ports:
                          description: The ports that they may connect to. An empty list means every TCP port.
                          items:
                            properties:
                              port:
                                anyOf:
                                - type: integer
                                - type: string
                                description: A number, or for ip targets the name of a container port. Every port if absent.
                                x-kubernetes-int-or-string: true
                              protocol:
                                description: The protocol. The default is TCP.
                                enum:
                                - TCP
                                - UDP
                                type: string
                            type: object
                          type: array
                      required:
                      - from
                      - ports
                      type: object
                    type: array
                type: object
              nodeSelector:
                description: Limits instance targets to the nodes with these labels.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              registerTargetsWithPodAvailabilityZone:
                description: >-
                  Registers pods outside the target group's VPC in their nodes' zones, instead of
                  in all zones.
                type: boolean
              serviceRef:
                description: The Service port whose endpoints become targets.
                properties:
                  name:
                    description: A Service in the binding's namespace.
                    type: string
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Number or name of one of the Service's ports.
                    x-kubernetes-int-or-string: true
                required:
                - name
                - port
                type: object
              targetGroupARN:
                description: ARN of the target group. Give this or targetGroupName.
                type: string
              targetGroupName:
                description: Name of the target group, used to look up an ARN that is not given.
                type: string
              targetGroupProtocol:
                description: The target group's protocol. Read from the target group if absent.
                enum:
                - HTTP
                - HTTPS
                - TCP
                - TLS
                - UDP
                - TCP_UDP
                - QUIC
                - TCP_QUIC
                type: string
              targetType:
                description: >-
                  Whether nodes (instance) or pods (ip) are registered. Read from the target
                  group if absent.
                enum:
                - instance
                - ip
                type: string
              vpcID:
                description: The target group's VPC. Read from the target group if absent.
                type: string
            required:
            - serviceRef
            - targetType
            type: object
          status:
            description: What the controller last saw and did.
            properties:
              conditions:
                description: The state of the binding.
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
              observedGeneration:
                description: The generation that was last reconciled.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
