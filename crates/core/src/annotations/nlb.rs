//! The keys of a Service that gets an NLB.

use ipnet::IpNet;
use lbc_aws_types::{AlpnPolicy, IpAddressType, Protocol, Scheme, Switch, Word};

use super::grammar::{Boolean, CheckPort, CheckPorts, Cidrs, List, Number, OneOf, Trimmed, Verbatim};
use super::json::{Json, Like};
use super::key::keys;
use super::map::{Capacity, Map, Pairs};

keys! {
    "service.beta.kubernetes.io/" {
        SOURCE_RANGES: Vec<IpNet> = "load-balancer-source-ranges", Service, Cidrs, "everybody", "Lists the source ranges that may connect. `spec.loadBalancerSourceRanges` overrides it.", restricts;
        ACTIONS: Json = "actions.<PROTOCOL>-<port>", Service, Like(r#"{"type": "forward", "forwardConfig": {"baseServiceWeight": 90, "targetGroups": [{"serviceName": "canary", "servicePort": 80, "weight": 10}]}}"#), "", "Shares one listener's traffic with other Services or target groups.";
    }
    "service.beta.kubernetes.io/aws-load-balancer-" {
        TYPE: String = "type", Service, Verbatim, "", "Gives a Service without a `loadBalancerClass` to this controller. Write exactly `external`, together with `nlb-target-type`, or the older `nlb-ip`.";
        NLB_TARGET_TYPE: String = "nlb-target-type", Service, Verbatim, "`--default-target-type`", "Write exactly `ip` to send traffic straight to pods, or `instance` to send it to node ports.";
        NAME: String = "name", Service, Trimmed, "generated", "Names the NLB. It is read only when the NLB is created.";
        SCHEME: Scheme = "scheme", Service, OneOf(Scheme::ALL), "the one it has, else `--default-load-balancer-scheme`", "Decides whether the NLB can be reached from the internet. Changing it replaces the NLB.", restricts;
        INTERNAL: bool = "internal", Service, Boolean::OrOpenRange, "", "Sets the scheme in the old way. `0.0.0.0/0` means true.", restricts;
        IP_ADDRESS_TYPE: IpAddressType = "ip-address-type", Service, OneOf(&[IpAddressType::Ipv4, IpAddressType::Dualstack]), "`ipv4`", "Chooses the IP versions on which clients connect.";
        SUBNETS: Vec<String> = "subnets", Service, List, "those it has, else discovered", "Lists the NLB's subnets by ID or `Name` tag, one for each zone.";
        EIP_ALLOCATIONS: Vec<String> = "eip-allocations", Service, List, "", "Lists an Elastic IP for each subnet of an internet-facing NLB, in the order of the subnets.";
        PRIVATE_IPV4_ADDRESSES: Vec<String> = "private-ipv4-addresses", Service, List, "", "Lists an address in each subnet of an internal NLB.";
        IPV6_ADDRESSES: Vec<String> = "ipv6-addresses", Service, List, "", "Lists an address in each subnet of a dual-stack NLB.";
        ENABLE_PREFIX_FOR_IPV6_SOURCE_NAT: Switch = "enable-prefix-for-ipv6-source-nat", Service, OneOf(Switch::ALL), "`off`", "Gives a dual-stack NLB prefixes for source NAT, which UDP over IPv6 needs.";
        SOURCE_NAT_IPV6_PREFIXES: Vec<String> = "source-nat-ipv6-prefixes", Service, List, "", "Lists a /80 prefix or `auto_assigned` for each subnet, in the order of the subnets.";
        ATTRIBUTES: Pairs = "attributes", Service, Map, "", "Sets attributes of the NLB. The next four annotations override it.";
        ACCESS_LOG_ENABLED: bool = "access-log-enabled", Service, Boolean::Plain, "left alone", "`true` turns access logs on. `false` does not turn them off.";
        ACCESS_LOG_S3_BUCKET_NAME: String = "access-log-s3-bucket-name", Service, Trimmed, "", "Names the bucket for the access logs.";
        ACCESS_LOG_S3_BUCKET_PREFIX: String = "access-log-s3-bucket-prefix", Service, Verbatim, "", "Sets the prefix of the access logs in that bucket.";
        CROSS_ZONE_LOAD_BALANCING_ENABLED: bool = "cross-zone-load-balancing-enabled", Service, Boolean::Plain, "left alone", "Lets each zone of the NLB send traffic to the targets in all zones.";
        MINIMUM_LOAD_BALANCER_CAPACITY: Option<i32> = "minimum-load-balancer-capacity", Service, Capacity, "left alone", "Reserves capacity units. 0 ends the reservation.";
        ADDITIONAL_RESOURCE_TAGS: Pairs = "additional-resource-tags", Service, Map, "", "Tags the AWS resources.";

        SSL_CERT: Vec<String> = "ssl-cert", Service, List, "", "Lists certificates, starting with the default one. They turn TCP listeners into TLS listeners.";
        SSL_PORTS: Vec<String> = "ssl-ports", Service, List, "`*`", "Lists the ports that get TLS, by name or number. `*` means all TCP ports.";
        SSL_NEGOTIATION_POLICY: String = "ssl-negotiation-policy", Service, Trimmed, "`--default-ssl-policy`", "Sets the TLS policy of the TLS listeners.";
        ALPN_POLICY: AlpnPolicy = "alpn-policy", Service, OneOf(AlpnPolicy::ALL), "left alone", "Sets the ALPN policy of the TLS listeners.";
        BACKEND_PROTOCOL: String = "backend-protocol", Service, Verbatim, "`tcp`", "Write exactly `ssl` to have TLS listeners use TLS to the targets too.";
        LISTENER_ATTRIBUTES: Pairs = "listener-attributes.<PROTOCOL>-<port>", Service, Map, "", "Sets attributes of one listener. A TLS listener takes none.";
        ENABLE_TCP_UDP_LISTENER: String = "enable-tcp-udp-listener", Service, Verbatim, "the `EnableTCPUDPListener` gate", "`true` combines a TCP and a UDP port of the same number into one listener.";
        QUIC_ENABLED_PORTS: Vec<String> = "quic-enabled-ports", Service, List, "", "Lists the UDP ports that get QUIC listeners, by name or number.";

        SECURITY_GROUPS: Vec<String> = "security-groups", Service, List, "a managed group", "Gives the NLB your own security groups, by ID or `Name` tag.", restricts;
        MANAGE_BACKEND_SECURITY_GROUP_RULES: bool = "manage-backend-security-group-rules", Service, Boolean::Plain, "`--enable-manage-backend-security-group-rules`; true for an NLB without groups", "If the NLB has your own security groups or none, has the controller still manage the rules that let it reach its targets.";
        SECURITY_GROUP_PREFIX_LISTS: Vec<String> = "security-group-prefix-lists", Service, List, "", "Lists prefix lists that the managed security group admits, instead of everybody.", restricts;
        INBOUND_SG_RULES_ON_PRIVATE_LINK_TRAFFIC: Switch = "inbound-sg-rules-on-private-link-traffic", Service, OneOf(Switch::ALL), "left alone", "Decides whether the security groups apply to PrivateLink traffic.", restricts;
        ENABLE_ICMP_FOR_PATH_MTU_DISCOVERY: String = "enable-icmp-for-path-mtu-discovery", Service, Verbatim, "", "Write exactly `on` to admit the ICMP messages that path MTU discovery needs.";
        DISABLE_NLB_SG: bool = "disable-nlb-sg", Service, Boolean::Plain, "`false`", "Creates the NLB without security groups. AWS cannot change that later.";

        PROXY_PROTOCOL: String = "proxy-protocol", Service, Trimmed, "", "`*` turns proxy protocol v2 on for every port.";
        PROXY_PROTOCOL_PER_TARGET_GROUP: Vec<String> = "proxy-protocol-per-target-group", Service, List, "", "Turns proxy protocol v2 on for these port numbers, and off for the others.";
        TARGET_GROUP_ATTRIBUTES: Pairs = "target-group-attributes", Service, Map, "`proxy_protocol_v2.enabled=false`", "Sets attributes of every target group.";
        PORT_TARGET_GROUP_ATTRIBUTES: Pairs = "target-group-attributes.<port>", Service, Map, "", "Sets attributes of one port's target group. They override those for every target group.";
        TARGET_NODE_LABELS: Pairs = "target-node-labels", Service, Map, "all nodes", "Only nodes with these labels become instance targets.";
        MULTI_CLUSTER_TARGET_GROUP: bool = "multi-cluster-target-group", Service, Boolean::Plain, "`false`", "Keeps the targets that other clusters have registered.";
        HEALTHCHECK_PROTOCOL: Protocol = "healthcheck-protocol", Service, OneOf(&[Protocol::Tcp, Protocol::Http, Protocol::Https]), "`TCP`; Local: `HTTP`", "Sets the protocol of the health check. The defaults marked \"Local\" apply to instance targets with `externalTrafficPolicy: Local`.";
        HEALTHCHECK_PORT: CheckPort = "healthcheck-port", Service, CheckPorts, "`traffic-port`; Local: `healthCheckNodePort`", "Sets the port of the health check.";
        HEALTHCHECK_PATH: String = "healthcheck-path", Service, Trimmed, "`/`; Local: `/healthz`", "Sets the path of an HTTP or HTTPS health check.";
        HEALTHCHECK_INTERVAL: i32 = "healthcheck-interval", Service, Number(5, 300), "`10`", "Sets the seconds between two checks.";
        HEALTHCHECK_TIMEOUT: i32 = "healthcheck-timeout", Service, Number(2, 120), "`10`; Local: `6`", "Sets the seconds that a check may take.";
        HEALTHCHECK_HEALTHY_THRESHOLD: i32 = "healthcheck-healthy-threshold", Service, Number(2, 10), "`3`; Local: `2`", "A target is healthy after this many successful checks in a row.";
        HEALTHCHECK_UNHEALTHY_THRESHOLD: i32 = "healthcheck-unhealthy-threshold", Service, Number(2, 10), "`3`; Local: `2`", "A target is unhealthy after this many failed checks in a row.";
        HEALTHCHECK_SUCCESS_CODES: String = "healthcheck-success-codes", Service, Trimmed, "`200-399`", "Lists the status codes that count as healthy in an HTTP or HTTPS check.";

        CONNECTION_DRAINING_ENABLED: String = "connection-draining-enabled", Legacy, Verbatim, "", "remove it, as an NLB always drains; deregistration_delay.timeout_seconds in aws-load-balancer-target-group-attributes says for how long";
        CONNECTION_DRAINING_TIMEOUT: String = "connection-draining-timeout", Legacy, Verbatim, "", "set deregistration_delay.timeout_seconds in aws-load-balancer-target-group-attributes instead";
        CONNECTION_IDLE_TIMEOUT: String = "connection-idle-timeout", Legacy, Verbatim, "", "set tcp.idle_timeout.seconds in aws-load-balancer-listener-attributes.TCP-80, or that of your port, instead";
        EXTRA_SECURITY_GROUPS: String = "extra-security-groups", Legacy, Verbatim, "", "list all the groups in aws-load-balancer-security-groups instead";
        ACCESS_LOG_EMIT_INTERVAL: String = "access-log-emit-interval", Legacy, Verbatim, "", "remove it, as an NLB writes its logs every 5 minutes";
    }
}
