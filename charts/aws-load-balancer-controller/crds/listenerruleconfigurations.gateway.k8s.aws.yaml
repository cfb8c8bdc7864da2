# Generated from crates/core/src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: listenerruleconfigurations.gateway.k8s.aws
spec:
  group: gateway.k8s.aws
  names:
    kind: ListenerRuleConfiguration
    listKind: ListenerRuleConfigurationList
    plural: listenerruleconfigurations
    singular: listenerruleconfiguration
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
          ALB actions and conditions for the route rules that name this object in an
          ExtensionRef filter.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is added to the listener rules.
            properties:
              actions:
                description: >-
                  At most one action that authenticates, and at most one that forwards, redirects
                  or responds.
                items:
                  properties:
                    authenticateCognitoConfig:
                      description: Sign-in through a Cognito user pool.
                      properties:
                        authenticationRequestExtraParams:
                          additionalProperties:
                            type: string
                          description: Query parameters added to the request to the provider.
                          maxProperties: 10
                          type: object
                        onUnauthenticatedRequest:
                          default: authenticate
                          description: What a request without a session gets.
                          enum:
                          - authenticate
                          - allow
                          - deny
                          type: string
                        scope:
                          default: openid
                          description: The claims to ask the provider for.
                          type: string
                        sessionCookieName:
                          default: AWSELBAuthSessionCookie
                          type: string
                        sessionTimeout:
                          default: 604800
                          description: The session's lifetime in seconds.
                          format: int64
                          maximum: 604800
                          minimum: 1
                          type: integer
                        userPoolArn:
                          type: string
                        userPoolClientId:
                          type: string
                        userPoolDomain:
                          description: The pool's domain prefix, or its own full domain.
                          type: string
                      required:
                      - userPoolArn
                      - userPoolClientId
                      - userPoolDomain
                      type: object
                    authenticateOIDCConfig:
                      description: Sign-in through an OpenID Connect provider.
                      properties:
                        authenticationRequestExtraParams:
                          additionalProperties:
                            type: string
                          description: Query parameters added to the request to the provider.
                          maxProperties: 10
                          type: object
                        authorizationEndpoint:
                          type: string
                        issuer:
                          type: string
                        onUnauthenticatedRequest:
                          default: authenticate
                          description: What a request without a session gets.
                          enum:
                          - authenticate
                          - allow
                          - deny
                          type: string
                        scope:
                          default: openid
                          description: The claims to ask the provider for.
                          type: string
                        secret:
                          description: A Secret with the keys clientID and clientSecret.
                          properties:
                            name:
                              description: An object in the same namespace.
                              type: string
                          required:
                          - name
                          type: object
                        sessionCookieName:
                          default: AWSELBAuthSessionCookie
                          type: string
                        sessionTimeout:
                          default: 604800
                          description: The session's lifetime in seconds.
                          format: int64
                          maximum: 604800
                          minimum: 1
                          type: integer
                        tokenEndpoint:
                          type: string
                        useExistingClientSecret:
                          description: When the rule is changed, keep the client secret that AWS already has.
                          type: boolean
                        userInfoEndpoint:
                          type: string
                      required:
                      - authorizationEndpoint
                      - secret
                      - issuer
                      - tokenEndpoint
                      - userInfoEndpoint
                      type: object
                    fixedResponseConfig:
                      description: A response that the load balancer sends by itself.
                      properties:
                        contentType:
                          default: text/plain
                          enum:
                          - text/plain
                          - text/css
                          - text/html
                          - application/javascript
                          - application/json
                          type: string
                        messageBody:
                          type: string
                        statusCode:
                          format: int32
                          type: integer
                          x-kubernetes-validations:
                          - message: write a 2xx, 4xx or 5xx status
                            rule: self / 100 in [2, 4, 5]
                      required:
                      - statusCode
                      type: object
                    forwardConfig:
                      description: Options for forwarding to the route's backends.
                      properties:
                        targetGroupStickinessConfig:
                          default: {}
                          description: Keeps a client with one of the weighted backends.
                          properties:
                            durationSeconds:
                              default: 3600
                              description: How many seconds a client stays with its backend.
                              format: int32
                              maximum: 604800
                              minimum: 1
                              type: integer
                            enabled:
                              default: false
                              type: boolean
                          type: object
                      type: object
                    jwtValidationConfig:
                      description: Lets through only requests with a valid JSON Web Token.
                      properties:
                        additionalClaims:
                          description: Further claims that the token must have.
                          items:
                            properties:
                              format:
                                enum:
                                - single-string
                                - string-array
                                - space-separated-values
                                type: string
                              name:
                                minLength: 1
                                type: string
                              values:
                                items:
                                  maxLength: 256
                                  type: string
                                maxItems: 10
                                minItems: 1
                                type: array
                            required:
                            - format
                            - name
                            - values
                            type: object
                          type: array
                        issuer:
                          description: Who must have issued the token.
                          maxLength: 256
                          type: string
                        jwksEndpoint:
                          description: URL of the issuer's public keys.
                          maxLength: 256
                          type: string
                      required:
                      - issuer
                      - jwksEndpoint
                      type: object
                    redirectConfig:
                      description: Options for the route's RequestRedirect filter.
                      properties:
                        query:
                          default: "#{query}"
                          description: The new query string, without the question mark.
                          type: string
                      type: object
                    type:
                      description: The type of action.
                      enum:
                      - forward
                      - fixed-response
                      - redirect
                      - authenticate-cognito
                      - authenticate-oidc
                      - jwt-validation
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - message: give forwardConfig with type forward, and with no other type
                    rule: has(self.forwardConfig) == (self.type == 'forward')
                  - message: give redirectConfig with type redirect, and with no other type
                    rule: has(self.redirectConfig) == (self.type == 'redirect')
                  - message: give fixedResponseConfig with type fixed-response, and with no other type
                    rule: has(self.fixedResponseConfig) == (self.type == 'fixed-response')
                  - message: >-
                      give authenticateCognitoConfig with type authenticate-cognito, and with no
                      other type
                    rule: has(self.authenticateCognitoConfig) == (self.type == 'authenticate-cognito')
                  - message: give authenticateOIDCConfig with type authenticate-oidc, and with no other type
                    rule: has(self.authenticateOIDCConfig) == (self.type == 'authenticate-oidc')
                  - message: give jwtValidationConfig with type jwt-validation, and with no other type
                    rule: has(self.jwtValidationConfig) == (self.type == 'jwt-validation')
                maxItems: 2
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: >-
                    of two actions, one must authenticate and the other must forward, redirect or
                    respond
                  rule: >-
                    size(self) < 2 || self.exists_one(a, a.type in ['forward', 'redirect',
                    'fixed-response'])
              conditions:
                description: Conditions beside the route's own matches.
                items:
                  properties:
                    field:
                      description: The type of condition.
                      enum:
                      - source-ip
                      type: string
                    matchIndexes:
                      description: >-
                        The positions, from 0, of the route rule's matches that get the condition. All
                        if absent.
                      items:
                        format: int64
                        type: integer
                      type: array
                    sourceIPConfig:
                      properties:
                        values:
                          description: Address ranges, one of which must hold the client.
                          items:
                            type: string
                          minItems: 1
                          type: array
                      required:
                      - values
                      type: object
                  required:
                  - field
                  type: object
                  x-kubernetes-validations:
                  - message: give sourceIPConfig with field source-ip, and with no other field
                    rule: has(self.sourceIPConfig) == (self.field == 'source-ip')
                minItems: 1
                type: array
              tags:
                additionalProperties:
                  type: string
                description: Tags for the listener rules.
                type: object
            type: object
          status:
            description: Whether the configuration can be used.
            properties:
              accepted:
                type: boolean
              message:
                description: Why the configuration cannot be used.
                type: string
              observedGeneration:
                description: The generation that was last checked.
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
          ALB actions and conditions for the route rules that name this object in an
          ExtensionRef filter.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is added to the listener rules.
            properties:
              actions:
                description: >-
                  At most one action that authenticates, and at most one that forwards, redirects
                  or responds.
                items:
                  properties:
                    authenticateCognitoConfig:
                      description: Sign-in through a Cognito user pool.
                      properties:
                        authenticationRequestExtraParams:
                          additionalProperties:
                            type: string
                          description: Query parameters added to the request to the provider.
                          maxProperties: 10
                          type: object
                        onUnauthenticatedRequest:
                          default: authenticate
                          description: What a request without a session gets.
                          enum:
                          - authenticate
                          - allow
                          - deny
                          type: string
                        scope:
                          default: openid
                          description: The claims to ask the provider for.
                          type: string
                        sessionCookieName:
                          default: AWSELBAuthSessionCookie
                          type: string
                        sessionTimeout:
                          default: 604800
                          description: The session's lifetime in seconds.
                          format: int64
                          maximum: 604800
                          minimum: 1
                          type: integer
                        userPoolArn:
                          type: string
                        userPoolClientId:
                          type: string
                        userPoolDomain:
                          description: The pool's domain prefix, or its own full domain.
                          type: string
                      required:
                      - userPoolArn
                      - userPoolClientId
                      - userPoolDomain
                      type: object
                    authenticateOIDCConfig:
                      description: Sign-in through an OpenID Connect provider.
                      properties:
                        authenticationRequestExtraParams:
                          additionalProperties:
                            type: string
                          description: Query parameters added to the request to the provider.
                          maxProperties: 10
                          type: object
                        authorizationEndpoint:
                          type: string
                        issuer:
                          type: string
                        onUnauthenticatedRequest:
                          default: authenticate
                          description: What a request without a session gets.
                          enum:
                          - authenticate
                          - allow
                          - deny
                          type: string
                        scope:
                          default: openid
                          description: The claims to ask the provider for.
                          type: string
                        secret:
                          description: A Secret with the keys clientID and clientSecret.
                          properties:
                            name:
                              description: An object in the same namespace.
                              type: string
                          required:
                          - name
                          type: object
                        sessionCookieName:
                          default: AWSELBAuthSessionCookie
                          type: string
                        sessionTimeout:
                          default: 604800
                          description: The session's lifetime in seconds.
                          format: int64
                          maximum: 604800
                          minimum: 1
                          type: integer
                        tokenEndpoint:
                          type: string
                        useExistingClientSecret:
                          description: When the rule is changed, keep the client secret that AWS already has.
                          type: boolean
                        userInfoEndpoint:
                          type: string
                      required:
                      - authorizationEndpoint
                      - secret
                      - issuer
                      - tokenEndpoint
                      - userInfoEndpoint
                      type: object
                    fixedResponseConfig:
                      description: A response that the load balancer sends by itself.
                      properties:
                        contentType:
                          default: text/plain
                          enum:
                          - text/plain
                          - text/css
                          - text/html
                          - application/javascript
                          - application/json
                          type: string
                        messageBody:
                          type: string
                        statusCode:
                          format: int32
                          type: integer
                          x-kubernetes-validations:
                          - message: write a 2xx, 4xx or 5xx status
                            rule: self / 100 in [2, 4, 5]
                      required:
                      - statusCode
                      type: object
                    forwardConfig:
                      description: Options for forwarding to the route's backends.
                      properties:
                        targetGroupStickinessConfig:
                          default: {}
                          description: Keeps a client with one of the weighted backends.
                          properties:
                            durationSeconds:
                              default: 3600
                              description: How many seconds a client stays with its backend.
                              format: int32
                              maximum: 604800
                              minimum: 1
                              type: integer
                            enabled:
                              default: false
                              type: boolean
                          type: object
                      type: object
                    jwtValidationConfig:
                      description: Lets through only requests with a valid JSON Web Token.
                      properties:
                        additionalClaims:
                          description: Further claims that the token must have.
                          items:
                            properties:
                              format:
                                enum:
                                - single-string
                                - string-array
                                - space-separated-values
                                type: string
                              name:
                                minLength: 1
                                type: string
                              values:
                                items:
                                  maxLength: 256
                                  type: string
                                maxItems: 10
                                minItems: 1
                                type: array
                            required:
                            - format
                            - name
                            - values
                            type: object
                          type: array
                        issuer:
                          description: Who must have issued the token.
                          maxLength: 256
                          type: string
                        jwksEndpoint:
                          description: URL of the issuer's public keys.
                          maxLength: 256
                          type: string
                      required:
                      - issuer
                      - jwksEndpoint
                      type: object
                    redirectConfig:
                      description: Options for the route's RequestRedirect filter.
                      properties:
                        query:
                          default: "#{query}"
                          description: The new query string, without the question mark.
                          type: string
                      type: object
                    type:
                      description: The type of action.
                      enum:
                      - forward
                      - fixed-response
                      - redirect
                      - authenticate-cognito
                      - authenticate-oidc
                      - jwt-validation
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - message: give forwardConfig with type forward, and with no other type
                    rule: has(self.forwardConfig) == (self.type == 'forward')
                  - message: give redirectConfig with type redirect, and with no other type
                    rule: has(self.redirectConfig) == (self.type == 'redirect')
                  - message: give fixedResponseConfig with type fixed-response, and with no other type
                    rule: has(self.fixedResponseConfig) == (self.type == 'fixed-response')
                  - message: >-
                      give authenticateCognitoConfig with type authenticate-cognito, and with no
                      other type
                    rule: has(self.authenticateCognitoConfig) == (self.type == 'authenticate-cognito')
                  - message: give authenticateOIDCConfig with type authenticate-oidc, and with no other type
                    rule: has(self.authenticateOIDCConfig) == (self.type == 'authenticate-oidc')
                  - message: give jwtValidationConfig with type jwt-validation, and with no other type
                    rule: has(self.jwtValidationConfig) == (self.type == 'jwt-validation')
                maxItems: 2
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: >-
                    of two actions, one must authenticate and the other must forward, redirect or
                    respond
                  rule: >-
                    size(self) < 2 || self.exists_one(a, a.type in ['forward', 'redirect',
                    'fixed-response'])
              conditions:
                description: Conditions beside the route's own matches.
                items:
                  properties:
                    field:
                      description: The type of condition.
                      enum:
                      - source-ip
                      type: string
                    matchIndexes:
                      description: >-
                        The positions, from 0, of the route rule's matches that get the condition. All
                        if absent.
                      items:
                        format: int64
                        type: integer
                      type: array
                    sourceIPConfig:
                      properties:
                        values:
                          description: Address ranges, one of which must hold the client.
                          items:
                            type: string
                          minItems: 1
                          type: array
                      required:
                      - values
                      type: object
                  required:
                  - field
                  type: object
                  x-kubernetes-validations:
                  - message: give sourceIPConfig with field source-ip, and with no other field
                    rule: has(self.sourceIPConfig) == (self.field == 'source-ip')
                minItems: 1
                type: array
              tags:
                additionalProperties:
                  type: string
                description: Tags for the listener rules.
                type: object
            type: object
          status:
            description: Whether the configuration can be used.
            properties:
              accepted:
                type: boolean
              message:
                description: Why the configuration cannot be used.
                type: string
              observedGeneration:
                description: The generation that was last checked.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
