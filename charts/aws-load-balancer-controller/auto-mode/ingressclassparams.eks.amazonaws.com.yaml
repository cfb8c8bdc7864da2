# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ingressclassparams.eks.amazonaws.com
spec:
  group: eks.amazonaws.com
  names:
    kind: IngressClassParams
    listKind: IngressClassParamsList
    plural: ingressclassparams
    singular: ingressclassparam
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.group.name
      name: GROUP-NAME
      type: string
    - jsonPath: .spec.scheme
      name: SCHEME
      type: string
    - jsonPath: .spec.ipAddressType
      name: IP-ADDRESS-TYPE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Settings for every Ingress of an IngressClass whose controller is
          eks.amazonaws.com/alb.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The settings. Each is optional.
            properties:
              certificateARNs:
                description: Certificates of the HTTPS listeners; the first is the default.
                items:
                  type: string
                type: array
              group:
                description: Puts every Ingress of the class on one load balancer.
                properties:
                  name:
                    description: Name of the group.
                    type: string
                required:
                - name
                type: object
              inboundCIDRs:
                description: Address ranges that may reach the load balancer.
                items:
                  type: string
                type: array
              ipAddressType:
                description: The address families on which clients connect.
                enum:
                - ipv4
                - dualstack
                - dualstack-without-public-ipv4
                type: string
              ipamConfiguration:
                description: Where the load balancer's public addresses come from.
                properties:
                  ipv4IPAMPoolId:
                    description: ID of an IPAM pool of public IPv4 addresses.
                    type: string
                type: object
              listeners:
                description: Attributes for listeners that the Ingresses define.
                items:
                  properties:
                    attributes:
                      description: Attributes to set on that listener.
                      items:
                        properties:
                          key:
                            type: string
                          value:
                            type: string
                        required:
                        - key
                        - value
                        type: object
                      type: array
                    port:
                      description: The listener's port.
                      format: int32
                      type: integer
                    protocol:
                      description: HTTP or HTTPS.
                      type: string
                  type: object
                type: array
              loadBalancerAttributes:
                description: Attributes of the load balancer.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              loadBalancerName:
                description: Name of the load balancer, instead of a generated one.
                type: string
              minimumLoadBalancerCapacity:
                description: Capacity to reserve.
                properties:
                  capacityUnits:
                    description: Load balancer capacity units; 0 ends the reservation.
                    format: int32
                    type: integer
                required:
                - capacityUnits
                type: object
              namespaceSelector:
                description: Only Ingresses in namespaces with these labels may use the class.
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
              prefixListsIDs:
                description: Managed prefix lists that may reach the load balancer.
                items:
                  type: string
                type: array
              scheme:
                description: Whether the load balancer has public addresses.
                enum:
                - internal
                - internet-facing
                type: string
              sslPolicy:
                description: Security policy of the HTTPS listeners.
                type: string
              subnets:
                description: The load balancer's subnets, instead of discovered ones.
                properties:
                  ids:
                    description: Subnets by ID. Give this or matchTags.
                    items:
                      pattern: subnet-[0-9a-f]+
                      type: string
                    minItems: 1
                    type: array
                  matchTags:
                    description: Subnets that pass each of these filters.
                    items:
                      properties:
                        key:
                          description: A tag that the subnet must have.
                          type: string
                        values:
                          description: The values that it may have.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      type: object
                    type: array
                type: object
              tags:
                description: Tags for the AWS resources.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              targetType:
                description: >-
                  Whether traffic goes to node ports (instance) or, by default, straight to pods
                  (ip).
                enum:
                - instance
                - ip
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
