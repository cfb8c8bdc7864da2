//! The keys of an Ingress and of the Services behind it.

use ipnet::IpNet;
use lbc_aws_types::{IpAddressType, Protocol, ProtocolVersion, Scheme, TargetType, Unauthenticated, Word};

use super::grammar::{Boolean, CheckPort, CheckPorts, Cidrs, List, Number, OneOf, PORT, Trimmed, Verbatim};
use super::json::{Json, Like};
use super::key::keys;
use super::map::{Capacity, Map, Pairs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthType {
    None,
    Cognito,
    Oidc,
}

impl Word for AuthType {
    const ALL: &[Self] = &[Self::None, Self::Cognito, Self::Oidc];

    fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Cognito => "cognito",
            Self::Oidc => "oidc",
        }
    }
}

const HTTP_OR_HTTPS: OneOf<Protocol> = OneOf(&[Protocol::Http, Protocol::Https]);

keys! {
    "kubernetes.io/" {
        INGRESS_CLASS: String = "ingress.class", Ingress, Verbatim, "", "The old way to name a class. If present, it alone decides who owns the Ingress, and no IngressClassParams apply.";
    }
    "alb.ingress.kubernetes.io/" {
        GROUP_NAME: String = "group.name", Ingress, Verbatim, "an ALB of its own", "Ingresses with the same group name share one ALB. At most 63 lower-case letters, digits, `-` and `.`.";
        GROUP_ORDER: i32 = "group.order", Ingress, Number(-1000, 1000), "`0`", "Members with a lower number have their rules first. Ties go by namespace and name.";

        LOAD_BALANCER_NAME: String = "load-balancer-name", Group, Trimmed, "generated", "The ALB's name. It counts only when the ALB is created.";
        SCHEME: Scheme = "scheme", Group, OneOf(Scheme::ALL), "`--default-load-balancer-scheme`", "Who can reach the ALB. A change replaces it.", restricts;
        IP_ADDRESS_TYPE: IpAddressType = "ip-address-type", Group, OneOf(IpAddressType::ALL), "`ipv4`", "The ALB's address families.";
        SUBNETS: Vec<String> = "subnets", Group, List, "those it has, else discovered", "Subnets by id or `Name` tag, one for each zone.";
        CUSTOMER_OWNED_IPV4_POOL: String = "customer-owned-ipv4-pool", Group, Trimmed, "", "The address pool of an ALB on an Outpost. It counts only when the ALB is created.";
        IPAM_IPV4_POOL_ID: String = "ipam-ipv4-pool-id", Group, Trimmed, "", "The IPAM pool that the ALB's public addresses come from.";
        LOAD_BALANCER_ATTRIBUTES: Pairs = "load-balancer-attributes", Merged, Map, "", "Attributes of the ALB.";
        MINIMUM_LOAD_BALANCER_CAPACITY: Option<i32> = "minimum-load-balancer-capacity", Group, Capacity, "left alone", "Reserves capacity; 0 gives it back.";
        TAGS: Pairs = "tags", Backend, Map, "", "Tags for the AWS resources. Members' tags are combined; a Service's go on its target groups, and win key by key.";
        WAFV2_ACL_ARN: String = "wafv2-acl-arn", Group, Trimmed, "left alone", "The WAFv2 web ACL to attach; `none` or an empty value detaches it.", restricts;
        WAFV2_ACL_NAME: String = "wafv2-acl-name", Group, Trimmed, "left alone", "The same by name; `none` detaches it. A name on any member beats every ARN.", restricts;
        WAF_ACL_ID: String = "waf-acl-id", Group, Trimmed, "left alone", "The WAF Classic web ACL to attach; `none` detaches it.", restricts;
        WEB_ACL_ID: String = "web-acl-id", Group, Trimmed, "left alone", "The old name of `waf-acl-id`.", restricts;
        SHIELD_ADVANCED_PROTECTION: bool = "shield-advanced-protection", Group, Boolean::Plain, "left alone", "Switches Shield Advanced on, or removes a protection that the controller made.";

        SECURITY_GROUPS: Vec<String> = "security-groups", Group, List, "a managed group", "Your own security groups for the ALB, by id or `Name` tag.", restricts;
        MANAGE_BACKEND_SECURITY_GROUP_RULES: bool = "manage-backend-security-group-rules", Group, Boolean::Plain, "`--enable-manage-backend-security-group-rules`", "With `security-groups`: still open the way from the ALB to the targets.";
        INBOUND_CIDRS: Vec<IpNet> = "inbound-cidrs", Port, Cidrs, "everybody", "The sources that the managed security group lets in.", restricts;
        SECURITY_GROUP_PREFIX_LISTS: Vec<String> = "security-group-prefix-lists", Port, List, "", "Prefix lists that the managed security group lets in, in place of everybody.", restricts;

        LISTEN_PORTS: Json = "listen-ports", Merged, Like(r#"[{"HTTP": 80}, {"HTTPS": 443}]"#), "HTTP 80, or HTTPS 443 with a certificate", "The listeners that get this Ingress's rules.";
        SSL_REDIRECT: u16 = "ssl-redirect", Group, PORT, "", "Turns every HTTP listener into a redirect to this HTTPS port.";
        CERTIFICATE_ARN: Vec<String> = "certificate-arn", Merged, List, "discovered in ACM by host", "Certificates of the HTTPS listeners. The first member's first one is the default.";
        CREATE_ACM_CERT: bool = "create-acm-cert", Ingress, Boolean::OrIgnored, "`false`", "Requests a certificate for the Ingress's hosts. Needs the `EnableCertificateManagement` gate.";
        ACM_PCA_ARN: String = "acm-pca-arn", Ingress, Trimmed, "`--default-pca-arn`", "The private authority that issues the requested certificate.";
        SSL_POLICY: String = "ssl-policy", Port, Trimmed, "`--default-ssl-policy`", "The TLS policy of the HTTPS listeners.";
        MUTUAL_AUTHENTICATION: Json = "mutual-authentication", Port, Like(r#"[{"port": 443, "mode": "verify", "trustStore": "clients"}]"#), "left alone", "Mutual TLS for each port: `off`, `passthrough`, or `verify`, which also takes `ignoreClientCertificateExpiry` and `advertiseTrustStoreCaNames`.", restricts;
        LISTENER_ATTRIBUTES: Pairs = "listener-attributes.<PROTOCOL>-<port>", Merged, Map, "", "Attributes of one listener.";

        ACTIONS: Json = "actions.<name>", Ingress, Like(r#"{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "503"}}"#), "", "A `forward`, `redirect` or `fixed-response` for the backend of that name whose port is named `use-annotation`.";
        CONDITIONS: Json = "conditions.<name>", Ingress, Like(r#"[{"field": "http-request-method", "httpRequestMethodConfig": {"values": ["GET"]}}]"#), "", "More conditions for the paths that lead to the backend of that name.", restricts;
        TRANSFORMS: Json = "transforms.<name>", Ingress, Like(r#"[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "^/api", "replace": ""}]}}]"#), "", "Rewrites the URL or the host for the backend of that name.";
        USE_REGEX_PATH_MATCH: bool = "use-regex-path-match", Ingress, Boolean::Plain, "`false`", "Reads each `ImplementationSpecific` path, less its leading `/`, as a regular expression.";

        AUTH_TYPE: AuthType = "auth-type", Backend, OneOf(AuthType::ALL), "`none`", "How users sign in. AWS does that on HTTPS listeners only, so on an HTTP port the route redirects to HTTPS.", restricts;
        AUTH_IDP_COGNITO: Json = "auth-idp-cognito", Backend, Like(r#"{"userPoolARN": "arn:…", "userPoolClientID": "…", "userPoolDomain": "…"}"#), "", "The Cognito user pool.", restricts;
        AUTH_IDP_OIDC: Json = "auth-idp-oidc", Backend, Like(r#"{"issuer": "https://…", "authorizationEndpoint": "https://…", "tokenEndpoint": "https://…", "userInfoEndpoint": "https://…", "secretName": "…"}"#), "", "The OIDC provider. The Secret holds `clientID` and `clientSecret`.", restricts;
        AUTH_ON_UNAUTHENTICATED_REQUEST: Unauthenticated = "auth-on-unauthenticated-request", Backend, OneOf(Unauthenticated::ALL), "`authenticate`", "What happens to a request without a session.";
        AUTH_SCOPE: String = "auth-scope", Backend, Verbatim, "`openid`", "The scopes to ask for, with spaces between them.";
        AUTH_SESSION_COOKIE: String = "auth-session-cookie", Backend, Trimmed, "`AWSELBAuthSessionCookie`", "The session cookie's name.";
        AUTH_SESSION_TIMEOUT: i64 = "auth-session-timeout", Backend, Number(1_i64, 604_800), "`604800`", "How many seconds a session lasts.";
        JWT_VALIDATION: Json = "jwt-validation", Ingress, Like(r#"{"jwksEndpoint": "https://…", "issuer": "https://…"}"#), "", "Demands a valid token, with `additionalClaims` if given. On an HTTP port the route redirects to HTTPS. It excludes `auth-type`.", restricts;

        TARGET_TYPE: TargetType = "target-type", Backend, OneOf(&[TargetType::Instance, TargetType::Ip]), "`--default-target-type`", "Whether traffic goes to node ports or straight to pods.";
        BACKEND_PROTOCOL: Protocol = "backend-protocol", Backend, HTTP_OR_HTTPS, "`HTTP`", "What the ALB speaks to the targets.";
        BACKEND_PROTOCOL_VERSION: ProtocolVersion = "backend-protocol-version", Backend, OneOf(ProtocolVersion::ALL), "`HTTP1`", "The version of that protocol. `HTTP2` and `GRPC` need an HTTPS listener.";
        TARGET_GROUP_ATTRIBUTES: Pairs = "target-group-attributes", Backend, Map, "", "Attributes of the target groups.";
        TARGET_NODE_LABELS: Pairs = "target-node-labels", Backend, Map, "all nodes", "Only nodes with these labels become instance targets.";
        TARGET_CONTROL_PORT: u16 = "target-control-port.<service>.<port>", Backend, PORT, "", "The port of the target-control agent, for ip targets. A change replaces the target group.";
        MULTI_CLUSTER_TARGET_GROUP: bool = "multi-cluster-target-group", Backend, Boolean::Plain, "`false`", "Leaves the targets that other clusters registered. True on either object is enough.";
        HEALTHCHECK_PORT: CheckPort = "healthcheck-port", Backend, CheckPorts, "`traffic-port`", "Where health checks go.";
        HEALTHCHECK_PROTOCOL: Protocol = "healthcheck-protocol", Backend, HTTP_OR_HTTPS, "the backend protocol", "What health checks speak.";
        HEALTHCHECK_PATH: String = "healthcheck-path", Backend, Trimmed, "`/`; for gRPC `/AWS.ALB/healthcheck`", "What health checks ask for.";
        HEALTHCHECK_INTERVAL_SECONDS: i32 = "healthcheck-interval-seconds", Backend, Number(5, 300), "`15`", "Seconds from one check to the next.";
        HEALTHCHECK_TIMEOUT_SECONDS: i32 = "healthcheck-timeout-seconds", Backend, Number(2, 120), "`5`", "Seconds that a check may take; less than the interval.";
        HEALTHY_THRESHOLD_COUNT: i32 = "healthy-threshold-count", Backend, Number(2, 10), "`2`", "Passed checks in a row that make a target healthy.";
        UNHEALTHY_THRESHOLD_COUNT: i32 = "unhealthy-threshold-count", Backend, Number(2, 10), "`2`", "Failed checks in a row that make it unhealthy.";
        SUCCESS_CODES: String = "success-codes", Backend, Trimmed, "`200`; for gRPC `12`", "The status codes that pass, such as `200,302` or `200-399`.";

        ENABLE_FRONTEND_NLB: bool = "enable-frontend-nlb", Group, Boolean::Plain, "`false`", "Puts an NLB in front of the ALB.";
        FRONTEND_NLB_STATUS_ONLY: bool = "frontend-nlb-status-only", Ingress, Boolean::OrIgnored, "`false`", "Puts only the NLB's name into the status, once the NLB is active.";
        FRONTEND_NLB_SCHEME: Scheme = "frontend-nlb-scheme", Group, OneOf(Scheme::ALL), "`--default-load-balancer-scheme`", "Who can reach the NLB. It does not follow the ALB's scheme.", restricts;
        FRONTEND_NLB_SUBNETS: Vec<String> = "frontend-nlb-subnets", Group, List, "discovered", "The NLB's subnets, by id or `Name` tag.";
        FRONTEND_NLB_SECURITY_GROUPS: Vec<String> = "frontend-nlb-security-groups", Group, List, "the ALB's", "The NLB's security groups, by id or `Name` tag.", restricts;
        FRONTEND_NLB_EIP_ALLOCATIONS: Vec<String> = "frontend-nlb-eip-allocations", Group, List, "", "An Elastic IP for each subnet of an internet-facing NLB, in the same order.";
        FRONTEND_NLB_LISTENER_PORT_MAPPING: Pairs = "frontend-nlb-listener-port-mapping", Merged, Map, "the ALB's ports", "Pairs of `<NLB port>=<ALB port>`.";
        FRONTEND_NLB_ATTRIBUTES: Pairs = "frontend-nlb-attributes", Group, Map, "", "Attributes of the NLB.";
        FRONTEND_NLB_TAGS: Pairs = "frontend-nlb-tags", Group, Map, "the ALB's", "The tags of the NLB, its listeners and its target groups, in place of all others.";
        FRONTEND_NLB_HEALTHCHECK_PORT: CheckPort = "frontend-nlb-healthcheck-port", Port, CheckPorts, "`traffic-port`", "The ALB's port that the NLB checks.";
        FRONTEND_NLB_HEALTHCHECK_PROTOCOL: Protocol = "frontend-nlb-healthcheck-protocol", Port, HTTP_OR_HTTPS, "`HTTP`", "What those checks speak.";
        FRONTEND_NLB_HEALTHCHECK_PATH: String = "frontend-nlb-healthcheck-path", Port, Trimmed, "`/`", "What they ask for.";
        FRONTEND_NLB_HEALTHCHECK_INTERVAL_SECONDS: i32 = "frontend-nlb-healthcheck-interval-seconds", Port, Number(5, 300), "`15`", "Seconds from one check to the next.";
        FRONTEND_NLB_HEALTHCHECK_TIMEOUT_SECONDS: i32 = "frontend-nlb-healthcheck-timeout-seconds", Port, Number(2, 120), "`5`", "Seconds that a check may take.";
        FRONTEND_NLB_HEALTHCHECK_HEALTHY_THRESHOLD_COUNT: i32 = "frontend-nlb-healthcheck-healthy-threshold-count", Port, Number(2, 10), "`2`", "Passed checks in a row that make the ALB healthy.";
        FRONTEND_NLB_HEALTHCHECK_UNHEALTHY_THRESHOLD_COUNT: i32 = "frontend-nlb-healthcheck-unhealthy-threshold-count", Port, Number(2, 10), "`2`", "Failed checks in a row that make it unhealthy.";
        FRONTEND_NLB_HEALTHCHECK_SUCCESS_CODES: String = "frontend-nlb-healthcheck-success-codes", Port, Trimmed, "`200`", "The status codes that pass.";

        DRY_RUN_PLAN: String = "dry-run-plan", Ingress, Verbatim, "", "Written by the controller under the gate `IngressPlanAnnotation`: the group's desired state as text, on its first member.";
    }
}
