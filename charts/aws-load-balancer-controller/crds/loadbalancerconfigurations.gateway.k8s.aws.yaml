# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loadbalancerconfigurations.gateway.k8s.aws
spec:
  group: gateway.k8s.aws
  names:
    kind: LoadBalancerConfiguration
    listKind: LoadBalancerConfigurationList
    plural: loadbalancerconfigurations
    singular: loadbalancerconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Settings for the load balancer of a Gateway, or of every Gateway of a
          GatewayClass.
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
              customerOwnedIpv4Pool:
                description: "ALB on an Outpost: the pool of customer-owned addresses."
                type: string
              defaultTargetGroupConfiguration:
                description: A TargetGroupConfiguration that gives defaults to all backends.
                properties:
                  name:
                    description: An object in the same namespace.
                    type: string
                required:
                - name
                type: object
              disableSecurityGroup:
                description: "NLB: create it without security groups."
                type: boolean
              enableICMP:
                description: "NLB: admit the ICMP messages that path MTU discovery needs."
                type: boolean
              enforceSecurityGroupInboundRulesOnPrivateLinkTraffic:
                description: "NLB: on or off, for whether security groups also filter PrivateLink traffic."
                type: string
              ipAddressType:
                description: The address families on which clients connect.
                enum:
                - ipv4
                - dualstack
                - dualstack-without-public-ipv4
                type: string
              ipv4IPAMPoolId:
                description: "ALB: an IPAM pool of public IPv4 addresses."
                type: string
              listenerConfigurations:
                description: Settings for the Gateway's listeners.
                items:
                  properties:
                    alpnPolicy:
                      default: None
                      description: "TLS listeners: which application protocols are offered."
                      enum:
                      - None
                      - HTTP1Only
                      - HTTP2Only
                      - HTTP2Optional
                      - HTTP2Preferred
                      type: string
                    certificates:
                      description: ARNs of further certificates.
                      items:
                        type: string
                      type: array
                    defaultCertificate:
                      description: ARN of the certificate for clients that name no host.
                      type: string
                    listenerAttributes:
                      description: Attributes of the listener.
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
                    mutualAuthentication:
                      description: Mutual TLS, for HTTPS listeners.
                      properties:
                        advertiseTrustStoreCaNames:
                          description: Tell clients which certificate authorities are trusted.
                          enum:
                          - "on"
                          - "off"
                          type: string
                        ignoreClientCertificateExpiry:
                          description: Accept expired client certificates.
                          type: boolean
                        mode:
                          description: Whether client certificates are ignored, handed to the targets, or checked.
                          enum:
                          - "off"
                          - passthrough
                          - verify
                          type: string
                        trustStore:
                          description: Name or ARN of the trust store to check against.
                          type: string
                      required:
                      - mode
                      type: object
                      x-kubernetes-validations:
                      - message: give trustStore with mode verify, and with no other mode
                        rule: has(self.trustStore) == (self.mode == 'verify')
                      - message: ignoreClientCertificateExpiry and advertiseTrustStoreCaNames need mode verify
                        rule: >-
                          self.mode == 'verify' || !(has(self.ignoreClientCertificateExpiry) ||
                          has(self.advertiseTrustStoreCaNames))
                    protocolPort:
                      description: The listener's protocol and port, such as HTTPS:443.
                      pattern: >-
                        ^(HTTP|HTTPS|TLS|TCP|UDP|TCP_UDP)?:(6553[0-5]|655[0-2]\d|65[0-4]\d{2}|6[0-4]\d{3}|[1-5]\d{4}|[1-9]\d{0,3})?$
                      type: string
                    quicEnabled:
                      description: "UDP and TCP_UDP listeners: use QUIC."
                      type: boolean
                    sslPolicy:
                      description: The TLS policy.
                      type: string
                    targetGroupStickiness:
                      description: "NLB: keep a client with one of the weighted target groups."
                      type: boolean
                  required:
                  - protocolPort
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
                maxLength: 32
                minLength: 1
                type: string
              loadBalancerSubnets:
                description: The subnets and their addresses, instead of discovered subnets.
                items:
                  properties:
                    eipAllocation:
                      description: "NLB: allocation ID of an Elastic IP."
                      type: string
                    identifier:
                      description: The subnet's ID or Name tag.
                      type: string
                    ipv6Allocation:
                      description: "NLB: its IPv6 address in this subnet."
                      type: string
                    privateIPv4Allocation:
                      description: "Internal NLB: its IPv4 address in this subnet."
                      type: string
                    sourceNatIPv6Prefix:
                      description: "NLB: the IPv6 prefix for source NAT."
                      type: string
                  type: object
                type: array
              loadBalancerSubnetsSelector:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: Use subnets that have each of these tags, with one of its listed values.
                type: object
              manageBackendSecurityGroupRules:
                description: Manage the targets' security group rules even though securityGroups is given.
                type: boolean
              mergingMode:
                description: >-
                  Whose value wins where class and Gateway both give one. Read from the class's
                  configuration only.
                enum:
                - prefer-gateway
                - prefer-gateway-class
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
              scheme:
                description: Whether the load balancer has public addresses.
                enum:
                - internal
                - internet-facing
                type: string
              securityGroupPrefixes:
                description: Managed prefix lists that may reach the load balancer.
                items:
                  type: string
                type: array
              securityGroups:
                description: Security groups by ID or name, instead of a managed one.
                items:
                  type: string
                type: array
              shieldConfiguration:
                description: Shield Advanced protection of an ALB.
                properties:
                  enabled:
                    description: Whether the load balancer is protected.
                    type: boolean
                type: object
              sourceRanges:
                description: Address ranges that may reach the load balancer.
                items:
                  type: string
                type: array
              tags:
                additionalProperties:
                  type: string
                description: Tags for the AWS resources.
                type: object
              wafV2:
                description: The web ACL of an ALB.
                properties:
                  webACL:
                    description: ARN of the web ACL. Empty removes the association.
                    type: string
                required:
                - webACL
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
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    deprecated: true
    deprecationWarning: write apiVersion gateway.k8s.aws/v1, which has the same fields
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          Settings for the load balancer of a Gateway, or of every Gateway of a
          GatewayClass.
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
              customerOwnedIpv4Pool:
                description: "ALB on an Outpost: the pool of customer-owned addresses."
                type: string
              defaultTargetGroupConfiguration:
                description: A TargetGroupConfiguration that gives defaults to all backends.
                properties:
                  name:
                    description: An object in the same namespace.
                    type: string
                required:
                - name
                type: object
              disableSecurityGroup:
                description: "NLB: create it without security groups."
                type: boolean
              enableICMP:
                description: "NLB: admit the ICMP messages that path MTU discovery needs."
                type: boolean
              enforceSecurityGroupInboundRulesOnPrivateLinkTraffic:
                description: "NLB: on or off, for whether security groups also filter PrivateLink traffic."
                type: string
              ipAddressType:
                description: The address families on which clients connect.
                enum:
                - ipv4
                - dualstack
                - dualstack-without-public-ipv4
                type: string
              ipv4IPAMPoolId:
                description: "ALB: an IPAM pool of public IPv4 addresses."
                type: string
              listenerConfigurations:
                description: Settings for the Gateway's listeners.
                items:
                  properties:
                    alpnPolicy:
                      default: None
                      description: "TLS listeners: which application protocols are offered."
                      enum:
                      - None
                      - HTTP1Only
                      - HTTP2Only
                      - HTTP2Optional
                      - HTTP2Preferred
                      type: string
                    certificates:
                      description: ARNs of further certificates.
                      items:
                        type: string
                      type: array
                    defaultCertificate:
                      description: ARN of the certificate for clients that name no host.
                      type: string
                    listenerAttributes:
                      description: Attributes of the listener.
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
                    mutualAuthentication:
                      description: Mutual TLS, for HTTPS listeners.
                      properties:
                        advertiseTrustStoreCaNames:
                          description: Tell clients which certificate authorities are trusted.
                          enum:
                          - "on"
                          - "off"
                          type: string
                        ignoreClientCertificateExpiry:
                          description: Accept expired client certificates.
                          type: boolean
                        mode:
                          description: Whether client certificates are ignored, handed to the targets, or checked.
                          enum:
                          - "off"
                          - passthrough
                          - verify
                          type: string
                        trustStore:
                          description: Name or ARN of the trust store to check against.
                          type: string
                      required:
                      - mode
                      type: object
                      x-kubernetes-validations:
                      - message: give trustStore with mode verify, and with no other mode
                        rule: has(self.trustStore) == (self.mode == 'verify')
                      - message: ignoreClientCertificateExpiry and advertiseTrustStoreCaNames need mode verify
                        rule: >-
                          self.mode == 'verify' || !(has(self.ignoreClientCertificateExpiry) ||
                          has(self.advertiseTrustStoreCaNames))
                    protocolPort:
                      description: The listener's protocol and port, such as HTTPS:443.
                      pattern: >-
                        ^(HTTP|HTTPS|TLS|TCP|UDP|TCP_UDP)?:(6553[0-5]|655[0-2]\d|65[0-4]\d{2}|6[0-4]\d{3}|[1-5]\d{4}|[1-9]\d{0,3})?$
                      type: string
                    quicEnabled:
                      description: "UDP and TCP_UDP listeners: use QUIC."
                      type: boolean
                    sslPolicy:
                      description: The TLS policy.
                      type: string
                    targetGroupStickiness:
                      description: "NLB: keep a client with one of the weighted target groups."
                      type: boolean
                  required:
                  - protocolPort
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
                maxLength: 32
                minLength: 1
                type: string
              loadBalancerSubnets:
                description: The subnets and their addresses, instead of discovered subnets.
                items:
                  properties:
                    eipAllocation:
                      description: "NLB: allocation ID of an Elastic IP."
                      type: string
                    identifier:
                      description: The subnet's ID or Name tag.
                      type: string
                    ipv6Allocation:
                      description: "NLB: its IPv6 address in this subnet."
                      type: string
                    privateIPv4Allocation:
                      description: "Internal NLB: its IPv4 address in this subnet."
                      type: string
                    sourceNatIPv6Prefix:
                      description: "NLB: the IPv6 prefix for source NAT."
                      type: string
                  type: object
                type: array
              loadBalancerSubnetsSelector:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: Use subnets that have each of these tags, with one of its listed values.
                type: object
              manageBackendSecurityGroupRules:
                description: Manage the targets' security group rules even though securityGroups is given.
                type: boolean
              mergingMode:
                description: >-
                  Whose value wins where class and Gateway both give one. Read from the class's
                  configuration only.
                enum:
                - prefer-gateway
                - prefer-gateway-class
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
              scheme:
                description: Whether the load balancer has public addresses.
                enum:
                - internal
                - internet-facing
                type: string
              securityGroupPrefixes:
                description: Managed prefix lists that may reach the load balancer.
                items:
                  type: string
                type: array
              securityGroups:
                description: Security groups by ID or name, instead of a managed one.
                items:
                  type: string
                type: array
              shieldConfiguration:
                description: Shield Advanced protection of an ALB.
                properties:
                  enabled:
                    description: Whether the load balancer is protected.
                    type: boolean
                type: object
              sourceRanges:
                description: Address ranges that may reach the load balancer.
                items:
                  type: string
                type: array
              tags:
                additionalProperties:
                  type: string
                description: Tags for the AWS resources.
                type: object
              wafV2:
                description: The web ACL of an ALB.
                properties:
                  webACL:
                    description: ARN of the web ACL. Empty removes the association.
                    type: string
                required:
                - webACL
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
