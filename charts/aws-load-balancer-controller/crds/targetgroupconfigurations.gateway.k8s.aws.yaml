# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetgroupconfigurations.gateway.k8s.aws
spec:
  group: gateway.k8s.aws
  names:
    kind: TargetGroupConfiguration
    listKind: TargetGroupConfigurationList
    plural: targetgroupconfigurations
    singular: targetgroupconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetReference.name
      name: SERVICE-NAME
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Settings for the target groups through which routes reach a backend.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The backend and its settings.
            properties:
              defaultConfiguration:
                description: Settings for all routes.
                properties:
                  enableMultiCluster:
                    description: Set when other clusters register targets in this group too.
                    type: boolean
                  healthCheckConfig:
                    description: How targets are checked.
                    properties:
                      healthCheckInterval:
                        description: Seconds between checks.
                        format: int32
                        type: integer
                      healthCheckPath:
                        description: The path that is requested.
                        type: string
                      healthCheckPort:
                        description: A number, the name of a Service port, or traffic-port.
                        type: string
                      healthCheckProtocol:
                        description: The protocol of the check.
                        enum:
                        - HTTP
                        - HTTPS
                        - TCP
                        type: string
                      healthCheckTimeout:
                        description: Seconds to wait for an answer.
                        format: int32
                        type: integer
                      healthyThresholdCount:
                        description: Successful checks in a row that make a target healthy.
                        format: int32
                        type: integer
                      matcher:
                        description: The status codes that count as healthy.
                        properties:
                          grpcCode:
                            description: gRPC status codes, such as 0 or 0-12.
                            type: string
                          httpCode:
                            description: HTTP status codes, such as 200 or 200-299.
                            type: string
                        type: object
                      unhealthyThresholdCount:
                        description: Failed checks in a row that make a target unhealthy.
                        format: int32
                        type: integer
                    type: object
                  ipAddressType:
                    description: The address family of the targets.
                    enum:
                    - ipv4
                    - ipv6
                    type: string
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
                  protocol:
                    description: The protocol towards the targets.
                    enum:
                    - HTTP
                    - HTTPS
                    - TCP
                    - TLS
                    - UDP
                    - TCP_UDP
                    type: string
                  protocolVersion:
                    description: The HTTP version towards the targets.
                    enum:
                    - HTTP1
                    - HTTP2
                    - GRPC
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags for the target group.
                    type: object
                  targetControlPort:
                    description: The control port of the ALB target control agent.
                    format: int32
                    type: integer
                  targetGroupAttributes:
                    description: Attributes of the target group.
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
                  targetGroupName:
                    description: Name of the target group, instead of a generated one.
                    type: string
                  targetType:
                    description: Whether traffic goes to node ports (instance) or straight to pods (ip).
                    enum:
                    - instance
                    - ip
                    type: string
                type: object
              routeConfigurations:
                description: Settings for particular routes, which override the default ones.
                items:
                  properties:
                    routeIdentifier:
                      description: The routes to match. The most specific entry that matches is used.
                      properties:
                        kind:
                          description: The kind of the routes, such as HTTPRoute.
                          type: string
                        name:
                          description: The name of the route. If absent, any name matches.
                          type: string
                        namespace:
                          description: The namespace of the routes. If absent, any namespace matches.
                          type: string
                      type: object
                    targetGroupProps:
                      description: The settings for those routes.
                      properties:
                        enableMultiCluster:
                          description: Set when other clusters register targets in this group too.
                          type: boolean
                        healthCheckConfig:
                          description: How targets are checked.
                          properties:
                            healthCheckInterval:
                              description: Seconds between checks.
                              format: int32
                              type: integer
                            healthCheckPath:
                              description: The path that is requested.
                              type: string
                            healthCheckPort:
                              description: A number, the name of a Service port, or traffic-port.
                              type: string
                            healthCheckProtocol:
                              description: The protocol of the check.
                              enum:
                              - HTTP
                              - HTTPS
                              - TCP
                              type: string
                            healthCheckTimeout:
                              description: Seconds to wait for an answer.
                              format: int32
                              type: integer
                            healthyThresholdCount:
                              description: Successful checks in a row that make a target healthy.
                              format: int32
                              type: integer
                            matcher:
                              description: The status codes that count as healthy.
                              properties:
                                grpcCode:
                                  description: gRPC status codes, such as 0 or 0-12.
                                  type: string
                                httpCode:
                                  description: HTTP status codes, such as 200 or 200-299.
                                  type: string
                              type: object
                            unhealthyThresholdCount:
                              description: Failed checks in a row that make a target unhealthy.
                              format: int32
                              type: integer
                          type: object
                        ipAddressType:
                          description: The address family of the targets.
                          enum:
                          - ipv4
                          - ipv6
                          type: string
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
                        protocol:
                          description: The protocol towards the targets.
                          enum:
                          - HTTP
                          - HTTPS
                          - TCP
                          - TLS
                          - UDP
                          - TCP_UDP
                          type: string
                        protocolVersion:
                          description: The HTTP version towards the targets.
                          enum:
                          - HTTP1
                          - HTTP2
                          - GRPC
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags for the target group.
                          type: object
                        targetControlPort:
                          description: The control port of the ALB target control agent.
                          format: int32
                          type: integer
                        targetGroupAttributes:
                          description: Attributes of the target group.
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
                        targetGroupName:
                          description: Name of the target group, instead of a generated one.
                          type: string
                        targetType:
                          description: Whether traffic goes to node ports (instance) or straight to pods (ip).
                          enum:
                          - instance
                          - ip
                          type: string
                      type: object
                  required:
                  - routeIdentifier
                  - targetGroupProps
                  type: object
                type: array
              targetReference:
                description: >-
                  The backend. Leave it out where a LoadBalancerConfiguration names this object
                  as its default.
                properties:
                  group:
                    default: ""
                    description: The backend's API group.
                    type: string
                  kind:
                    default: Service
                    description: The backend's kind, Service or Gateway.
                    type: string
                  name:
                    description: The backend's name, in this namespace.
                    type: string
                required:
                - name
                type: object
            type: object
          status:
            description: What the controller last saw.
            properties:
              observedGatewayClassConfigurationGeneration:
                description: The generation last seen through a GatewayClass.
                format: int64
                type: integer
              observedGatewayConfigurationGeneration:
                description: The generation last seen through a Gateway.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.targetReference.name
      name: SERVICE-NAME
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    deprecated: true
    deprecationWarning: write apiVersion gateway.k8s.aws/v1, which has the same fields
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Settings for the target groups through which routes reach a backend.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The backend and its settings.
            properties:
              defaultConfiguration:
                description: Settings for all routes.
                properties:
                  enableMultiCluster:
                    description: Set when other clusters register targets in this group too.
                    type: boolean
                  healthCheckConfig:
                    description: How targets are checked.
                    properties:
                      healthCheckInterval:
                        description: Seconds between checks.
                        format: int32
                        type: integer
                      healthCheckPath:
                        description: The path that is requested.
                        type: string
                      healthCheckPort:
                        description: A number, the name of a Service port, or traffic-port.
                        type: string
                      healthCheckProtocol:
                        description: The protocol of the check.
                        enum:
                        - HTTP
                        - HTTPS
                        - TCP
                        type: string
                      healthCheckTimeout:
                        description: Seconds to wait for an answer.
                        format: int32
                        type: integer
                      healthyThresholdCount:
                        description: Successful checks in a row that make a target healthy.
                        format: int32
                        type: integer
                      matcher:
                        description: The status codes that count as healthy.
                        properties:
                          grpcCode:
                            description: gRPC status codes, such as 0 or 0-12.
                            type: string
                          httpCode:
                            description: HTTP status codes, such as 200 or 200-299.
                            type: string
                        type: object
                      unhealthyThresholdCount:
                        description: Failed checks in a row that make a target unhealthy.
                        format: int32
                        type: integer
                    type: object
                  ipAddressType:
                    description: The address family of the targets.
                    enum:
                    - ipv4
                    - ipv6
                    type: string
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
                  protocol:
                    description: The protocol towards the targets.
                    enum:
                    - HTTP
                    - HTTPS
                    - TCP
                    - TLS
                    - UDP
                    - TCP_UDP
                    type: string
                  protocolVersion:
                    description: The HTTP version towards the targets.
                    enum:
                    - HTTP1
                    - HTTP2
                    - GRPC
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags for the target group.
                    type: object
                  targetControlPort:
                    description: The control port of the ALB target control agent.
                    format: int32
                    type: integer
                  targetGroupAttributes:
                    description: Attributes of the target group.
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
                  targetGroupName:
                    description: Name of the target group, instead of a generated one.
                    type: string
                  targetType:
                    description: Whether traffic goes to node ports (instance) or straight to pods (ip).
                    enum:
                    - instance
                    - ip
                    type: string
                type: object
              routeConfigurations:
                description: Settings for particular routes, which override the default ones.
                items:
                  properties:
                    routeIdentifier:
                      description: The routes to match. The most specific entry that matches is used.
                      properties:
                        kind:
                          description: The kind of the routes, such as HTTPRoute.
                          type: string
                        name:
                          description: The name of the route. If absent, any name matches.
                          type: string
                        namespace:
                          description: The namespace of the routes. If absent, any namespace matches.
                          type: string
                      type: object
                    targetGroupProps:
                      description: The settings for those routes.
                      properties:
                        enableMultiCluster:
                          description: Set when other clusters register targets in this group too.
                          type: boolean
                        healthCheckConfig:
                          description: How targets are checked.
                          properties:
                            healthCheckInterval:
                              description: Seconds between checks.
                              format: int32
                              type: integer
                            healthCheckPath:
                              description: The path that is requested.
                              type: string
                            healthCheckPort:
                              description: A number, the name of a Service port, or traffic-port.
                              type: string
                            healthCheckProtocol:
                              description: The protocol of the check.
                              enum:
                              - HTTP
                              - HTTPS
                              - TCP
                              type: string
                            healthCheckTimeout:
                              description: Seconds to wait for an answer.
                              format: int32
                              type: integer
                            healthyThresholdCount:
                              description: Successful checks in a row that make a target healthy.
                              format: int32
                              type: integer
                            matcher:
                              description: The status codes that count as healthy.
                              properties:
                                grpcCode:
                                  description: gRPC status codes, such as 0 or 0-12.
                                  type: string
                                httpCode:
                                  description: HTTP status codes, such as 200 or 200-299.
                                  type: string
                              type: object
                            unhealthyThresholdCount:
                              description: Failed checks in a row that make a target unhealthy.
                              format: int32
                              type: integer
                          type: object
                        ipAddressType:
                          description: The address family of the targets.
                          enum:
                          - ipv4
                          - ipv6
                          type: string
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
                        protocol:
                          description: The protocol towards the targets.
                          enum:
                          - HTTP
                          - HTTPS
                          - TCP
                          - TLS
                          - UDP
                          - TCP_UDP
                          type: string
                        protocolVersion:
                          description: The HTTP version towards the targets.
                          enum:
                          - HTTP1
                          - HTTP2
                          - GRPC
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags for the target group.
                          type: object
                        targetControlPort:
                          description: The control port of the ALB target control agent.
                          format: int32
                          type: integer
                        targetGroupAttributes:
                          description: Attributes of the target group.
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
                        targetGroupName:
                          description: Name of the target group, instead of a generated one.
                          type: string
                        targetType:
                          description: Whether traffic goes to node ports (instance) or straight to pods (ip).
                          enum:
                          - instance
                          - ip
                          type: string
                      type: object
                  required:
                  - routeIdentifier
                  - targetGroupProps
                  type: object
                type: array
              targetReference:
                description: >-
                  The backend. Leave it out where a LoadBalancerConfiguration names this object
                  as its default.
                properties:
                  group:
                    default: ""
                    description: The backend's API group.
                    type: string
                  kind:
                    default: Service
                    description: The backend's kind, Service or Gateway.
                    type: string
                  name:
                    description: The backend's name, in this namespace.
                    type: string
                required:
                - name
                type: object
            type: object
          status:
            description: What the controller last saw.
            properties:
              observedGatewayClassConfigurationGeneration:
                description: The generation last seen through a GatewayClass.
                format: int64
                type: integer
              observedGatewayConfigurationGeneration:
                description: The generation last seen through a Gateway.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
