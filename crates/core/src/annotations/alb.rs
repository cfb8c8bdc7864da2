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
        INGRESS_CLASS: String = "ingress.class", Ingress, Verbatim, "", "Names the class in the old way. If it is present, it alone decides which controller serves the Ingress, and no IngressClassParams apply.";
    }
    "alb.ingress.kubernetes.io/" {
        GROUP_NAME: String = "group.name", Ingress, Verbatim, "an ALB of its own", "Ingresses with the same group name share one ALB. The name has at most 63 lower-case letters, digits, `-` and `.`.";
        GROUP_ORDER: i32 = "group.order", Ingress, Number(-1000, 1000), "`0`", "The rules of Ingresses with a lower number come first. Ingresses with the same number are sorted by namespace and name.";

        LOAD_BALANCER_NAME: String = "load-balancer-name", Group, Trimmed, "generated", "Names the ALB. It is read only when the ALB is created.";
        SCHEME: Scheme = "scheme", Group, OneOf(Scheme::ALL), "`--default-load-balancer-scheme`", "Decides whether the ALB can be reached from the internet. Changing it replaces the ALB.", restricts;
        IP_ADDRESS_TYPE: IpAddressType = "ip-address-type", Group, OneOf(IpAddressType::ALL), "`ipv4`", "Chooses the IP versions on which clients connect.";
        SUBNETS: Vec<String> = "subnets", Group, List, "those it has, else discovered", "Lists the ALB's subnets by ID or `Name` tag, one for each zone.";
        CUSTOMER_OWNED_IPV4_POOL: String = "customer-owned-ipv4-pool", Group, Trimmed, "", "Names the address pool of an ALB on an Outpost. It is read only when the ALB is created.";
        IPAM_IPV4_POOL_ID: String = "ipam-ipv4-pool-id", Group, Trimmed, "", "Names the IPAM pool that the ALB's public addresses come from.";
        LOAD_BALANCER_ATTRIBUTES: Pairs = "load-balancer-attributes", Merged, Map, "", "Sets attributes of the ALB.";
        MINIMUM_LOAD_BALANCER_CAPACITY: Option<i32> = "minimum-load-balancer-capacity", Group, Capacity, "left alone", "Reserves capacity units. 0 ends the reservation.";
        TAGS: Pairs = "tags", Backend, Map, "", "Tags the AWS resources. The tags of a group's Ingresses are combined. A Service's tags go on its target groups, and override those with the same key.";
        WAFV2_ACL_ARN: String = "wafv2-acl-arn", Group, Trimmed, "left alone", "Attaches this WAFv2 web ACL. `none` or an empty value detaches it.", restricts;
        WAFV2_ACL_NAME: String = "wafv2-acl-name", Group, Trimmed, "left alone", "Attaches a WAFv2 web ACL by name, and `none` detaches it. On one Ingress, it overrides `wafv2-acl-arn`.", restricts;
        WAF_ACL_ID: String = "waf-acl-id", Group, Trimmed, "left alone", "Attaches this WAF Classic web ACL. `none` detaches it.", restricts;
        WEB_ACL_ID: String = "web-acl-id", Group, Trimmed, "left alone", "This is the old name of `waf-acl-id`.", restricts;
        SHIELD_ADVANCED_PROTECTION: bool = "shield-advanced-protection", Group, Boolean::Plain, "left alone", "Turns Shield Advanced on. `false` removes a protection that the controller created.";

        SECURITY_GROUPS: Vec<String> = "security-groups", Group, List, "a managed group", "Gives the ALB your own security groups, by ID or `Name` tag.", restricts;
        MANAGE_BACKEND_SECURITY_GROUP_RULES: bool = "manage-backend-security-group-rules", Group, Boolean::Plain, "`--enable-manage-backend-security-group-rules`", "Together with `security-groups`, has the controller still manage the rules that let the ALB reach its targets.";
        INBOUND_CIDRS: Vec<IpNet> = "inbound-cidrs", Port, Cidrs, "everybody", "Lists the source ranges that the managed security group admits.", restricts;
        SECURITY_GROUP_PREFIX_LISTS: Vec<String> = "security-group-prefix-lists", Port, List, "", "Lists prefix lists that the managed security group admits, instead of everybody.", restricts;

        LISTEN_PORTS: Json = "listen-ports", Merged, Like(r#"[{"HTTP": 80}, {"HTTPS": 443}]"#), "HTTP 80, or HTTPS 443 with a certificate", "Lists the listeners that get this Ingress's rules.";
        SSL_REDIRECT: u16 = "ssl-redirect", Group, PORT, "", "Turns every HTTP listener into a redirect to this HTTPS port.";
        CERTIFICATE_ARN: Vec<String> = "certificate-arn", Merged, List, "discovered in ACM by host", "Lists the certificates of the HTTPS listeners. The first certificate of the group's first Ingress is the default.";
        CREATE_ACM_CERT: bool = "create-acm-cert", Ingress, Boolean::OrIgnored, "`false`", "Requests a certificate for the Ingress's hosts. It needs the feature gate `EnableCertificateManagement`.";
        ACM_PCA_ARN: String = "acm-pca-arn", Ingress, Trimmed, "`--default-pca-arn`", "Names the private certificate authority that issues the requested certificate.";
        SSL_POLICY: String = "ssl-policy", Port, Trimmed, "`--default-ssl-policy`", "Sets the TLS policy of the HTTPS listeners.";
        MUTUAL_AUTHENTICATION: Json = "mutual-authentication", Port, Like(r#"[{"port": 443, "mode": "verify", "trustStore": "clients"}]"#), "left alone", "Sets the mutual TLS mode of each port to `off`, `passthrough` or `verify`. The mode `verify` also takes `ignoreClientCertificateExpiry` and `advertiseTrustStoreCaNames`.", restricts;
        LISTENER_ATTRIBUTES: Pairs = "listener-attributes.<PROTOCOL>-<port>", Merged, Map, "", "Sets attributes of one listener.";

        ACTIONS: Json = "actions.<name>", Ingress, Like(r#"{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "503"}}"#), "", "Defines a `forward`, `redirect` or `fixed-response` action. A path uses it through a backend with this name and the port name `use-annotation`.";
        CONDITIONS: Json = "conditions.<name>", Ingress, Like(r#"[{"field": "http-request-method", "httpRequestMethodConfig": {"values": ["GET"]}}]"#), "", "Adds conditions to the paths that lead to the backend of this name.", restricts;
        TRANSFORMS: Json = "transforms.<name>", Ingress, Like(r#"[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "^/api", "replace": ""}]}}]"#), "", "Rewrites the URL or the host of requests to the backend of this name.";
        USE_REGEX_PATH_MATCH: bool = "use-regex-path-match", Ingress, Boolean::Plain, "`false`", "Reads each `ImplementationSpecific` path, without its leading `/`, as a regular expression.";

        AUTH_TYPE: AuthType = "auth-type", Backend, OneOf(AuthType::ALL), "`none`", "Chooses how users sign in. AWS authenticates only on HTTPS listeners, so on an HTTP port the route redirects to HTTPS.", restricts;
        AUTH_IDP_COGNITO: Json = "auth-idp-cognito", Backend, Like(r#"{"userPoolARN": "arn:…", "userPoolClientID": "…", "userPoolDomain": "…"}"#), "", "Describes the Cognito user pool.", restricts;
        AUTH_IDP_OIDC: Json = "auth-idp-oidc", Backend, Like(r#"{"issuer": "https://…", "authorizationEndpoint": "https://…", "tokenEndpoint": "https://…", "userInfoEndpoint": "https://…", "secretName": "…"}"#), "", "Describes the OIDC provider. The Secret has the keys `clientID` and `clientSecret`.", restricts;
        AUTH_ON_UNAUTHENTICATED_REQUEST: Unauthenticated = "auth-on-unauthenticated-request", Backend, OneOf(Unauthenticated::ALL), "`authenticate`", "Decides what happens to a request without a session.";
        AUTH_SCOPE: String = "auth-scope", Backend, Verbatim, "`openid`", "Lists the scopes to ask for, separated by spaces.";
        AUTH_SESSION_COOKIE: String = "auth-session-cookie", Backend, Trimmed, "`AWSELBAuthSessionCookie`", "Names the session cookie.";
        AUTH_SESSION_TIMEOUT: i64 = "auth-session-timeout", Backend, Number(1_i64, 604_800), "`604800`", "Sets how many seconds a session lasts.";
        JWT_VALIDATION: Json = "jwt-validation", Ingress, Like(r#"{"jwksEndpoint": "https://…", "issuer": "https://…"}"#), "", "Requires a valid token, which must also have any `additionalClaims`. On an HTTP port the route redirects to HTTPS. It cannot be combined with `auth-type`.", restricts;

        TARGET_TYPE: TargetType = "target-type", Backend, OneOf(&[TargetType::Instance, TargetType::Ip]), "`--default-target-type`", "`instance` sends traffic to node ports, and `ip` sends it straight to pods.";
        BACKEND_PROTOCOL: Protocol = "backend-protocol", Backend, HTTP_OR_HTTPS, "`HTTP`", "Sets the protocol from the ALB to the targets.";
        BACKEND_PROTOCOL_VERSION: ProtocolVersion = "backend-protocol-version", Backend, OneOf(ProtocolVersion::ALL), "`HTTP1`", "Sets the version of that protocol. `HTTP2` and `GRPC` need an HTTPS listener.";
        TARGET_GROUP_ATTRIBUTES: Pairs = "target-group-attributes", Backend, Map, "", "Sets attributes of the target groups.";
        TARGET_NODE_LABELS: Pairs = "target-node-labels", Backend, Map, "all nodes", "Only nodes with these labels become instance targets.";
        TARGET_CONTROL_PORT: u16 = "target-control-port.<service>.<port>", Backend, PORT, "", "Sets the port of the target control agent, for `ip` targets. Changing it replaces the target group.";
        MULTI_CLUSTER_TARGET_GROUP: bool = "multi-cluster-target-group", Backend, Boolean::Plain, "`false`", "Keeps the targets that other clusters have registered. It is on if either the Ingress or the Service sets it.";
        HEALTHCHECK_PORT: CheckPort = "healthcheck-port", Backend, CheckPorts, "`traffic-port`", "Sets the port of the health check.";
        HEALTHCHECK_PROTOCOL: Protocol = "healthcheck-protocol", Backend, HTTP_OR_HTTPS, "the backend protocol", "Sets the protocol of the health check.";
        HEALTHCHECK_PATH: String = "healthcheck-path", Backend, Trimmed, "`/`; for gRPC `/AWS.ALB/healthcheck`", "Sets the path of the health check.";
        HEALTHCHECK_INTERVAL_SECONDS: i32 = "healthcheck-interval-seconds", Backend, Number(5, 300), "`15`", "Sets the seconds between two checks.";
        HEALTHCHECK_TIMEOUT_SECONDS: i32 = "healthcheck-timeout-seconds", Backend, Number(2, 120), "`5`", "Sets the seconds that a check may take. It must be less than the interval.";
        HEALTHY_THRESHOLD_COUNT: i32 = "healthy-threshold-count", Backend, Number(2, 10), "`2`", "A target is healthy after this many successful checks in a row.";
        UNHEALTHY_THRESHOLD_COUNT: i32 = "unhealthy-threshold-count", Backend, Number(2, 10), "`2`", "A target is unhealthy after this many failed checks in a row.";
        SUCCESS_CODES: String = "success-codes", Backend, Trimmed, "`200`; for gRPC `12`", "Lists the status codes that count as healthy, such as `200,302` or `200-399`.";

        ENABLE_FRONTEND_NLB: bool = "enable-frontend-nlb", Group, Boolean::Plain, "`false`", "Puts an NLB in front of the ALB.";
        FRONTEND_NLB_STATUS_ONLY: bool = "frontend-nlb-status-only", Ingress, Boolean::OrIgnored, "`false`", "Lists only the NLB's DNS name in the Ingress's status, once the NLB is active.";
        FRONTEND_NLB_SCHEME: Scheme = "frontend-nlb-scheme", Group, OneOf(Scheme::ALL), "`--default-load-balancer-scheme`", "Decides whether the NLB can be reached from the internet. It does not follow the ALB's scheme.", restricts;
        FRONTEND_NLB_SUBNETS: Vec<String> = "frontend-nlb-subnets", Group, List, "discovered", "Lists the NLB's subnets by ID or `Name` tag.";
        FRONTEND_NLB_SECURITY_GROUPS: Vec<String> = "frontend-nlb-security-groups", Group, List, "the ALB's", "Lists the NLB's security groups by ID or `Name` tag.", restricts;
        FRONTEND_NLB_EIP_ALLOCATIONS: Vec<String> = "frontend-nlb-eip-allocations", Group, List, "", "Lists an Elastic IP for each subnet of an internet-facing NLB, in the order of the subnets.";
        FRONTEND_NLB_LISTENER_PORT_MAPPING: Pairs = "frontend-nlb-listener-port-mapping", Merged, Map, "the ALB's ports", "Maps ports, written as `<NLB port>=<ALB port>`.";
        FRONTEND_NLB_ATTRIBUTES: Pairs = "frontend-nlb-attributes", Group, Map, "", "Sets attributes of the NLB.";
        FRONTEND_NLB_TAGS: Pairs = "frontend-nlb-tags", Group, Map, "the ALB's", "Tags the NLB, its listeners and its target groups, instead of all other tags.";
        FRONTEND_NLB_HEALTHCHECK_PORT: CheckPort = "frontend-nlb-healthcheck-port", Port, CheckPorts, "`traffic-port`", "Sets the port on which the NLB checks the ALB.";
        FRONTEND_NLB_HEALTHCHECK_PROTOCOL: Protocol = "frontend-nlb-healthcheck-protocol", Port, HTTP_OR_HTTPS, "`HTTP`", "Sets the protocol of that health check.";
        FRONTEND_NLB_HEALTHCHECK_PATH: String = "frontend-nlb-healthcheck-path", Port, Trimmed, "`/`", "Sets the path of that health check.";
        FRONTEND_NLB_HEALTHCHECK_INTERVAL_SECONDS: i32 = "frontend-nlb-healthcheck-interval-seconds", Port, Number(5, 300), "`15`", "Sets the seconds between two checks.";
        FRONTEND_NLB_HEALTHCHECK_TIMEOUT_SECONDS: i32 = "frontend-nlb-healthcheck-timeout-seconds", Port, Number(2, 120), "`5`", "Sets the seconds that a check may take.";
        FRONTEND_NLB_HEALTHCHECK_HEALTHY_THRESHOLD_COUNT: i32 = "frontend-nlb-healthcheck-healthy-threshold-count", Port, Number(2, 10), "`2`", "The ALB is healthy after this many successful checks in a row.";
        FRONTEND_NLB_HEALTHCHECK_UNHEALTHY_THRESHOLD_COUNT: i32 = "frontend-nlb-healthcheck-unhealthy-threshold-count", Port, Number(2, 10), "`2`", "The ALB is unhealthy after this many failed checks in a row.";
        FRONTEND_NLB_HEALTHCHECK_SUCCESS_CODES: String = "frontend-nlb-healthcheck-success-codes", Port, Trimmed, "`200`", "Lists the status codes that count as healthy.";

        DRY_RUN_PLAN: String = "dry-run-plan", Ingress, Verbatim, "", "With the feature gate `IngressPlanAnnotation`, the controller writes the Ingress's part of the desired state here, as text.";
    }
}
