//! The table of flags. Parsing, `--help` and `docs/reference/configuration.md` all come from it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use lbc_aws_types::{EndpointOverrides, Scheme, TargetType, Throttle};

use super::syntax::*;
use super::{Flag, Gates};

/// A row is `field: Type = SYNTAX("default")`. The flag is the field's name with dashes, unless `as` gives another.
macro_rules! flags {
    ($($section:literal {$(
        $(#[doc = $help:literal])+
        $field:ident $(as $name:literal)?: $type:ty = $syntax:ident($default:literal),
    )*})*) => {
        /// The controller's configuration.
        #[derive(Clone, Debug)]
        pub struct Settings {
            $($($(#[doc = $help])+ pub $field: $type,)*)*
            /// The flags that were given, as indexes into [`FLAGS`] with their values.
            pub(super) given: Vec<(usize, String)>,
            /// Words on the command line that belong to no flag.
            pub(super) stray: Vec<String>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($($field: $syntax.initial($default),)*)* given: Vec::new(), stray: Vec::new() }
            }
        }

        pub(super) const FLAGS: &[Flag] = &[$($(Flag {
            field: [$($name,)? stringify!($field)][0],
            section: $section,
            help: concat!($($help),+),
            placeholder: $syntax.placeholder,
            default: $default,
            set: |settings, text| $syntax.set(&mut settings.$field, text),
        },)*)*];
    };
}

flags! {
    "General" {
        /// Names the cluster, and is required. The name goes into the tags and names of AWS resources, so never change it.
        cluster_name: String = TEXT(""),
        /// Sets the log level to `debug` or `info`.
        log_level: String = TEXT("info"),
        /// Turns features on or off.
        gates as "feature-gates": Gates = GATES(""),
        /// Names a kubeconfig file, for running outside the cluster.
        kubeconfig: Option<PathBuf> = OPTIONAL_PATH(""),
        /// Serves only this namespace, instead of all.
        watch_namespace: Option<String> = OPTIONAL_TEXT(""),
        /// Sets how often the controller compares everything with AWS and repairs drift.
        sync_period: Duration = DURATION("10m"),
        /// Writes nothing to AWS or to the cluster, and takes no Lease. Once per sync period, the controller reports in its log and metrics what it would change.
        observe_only: bool = BOOL("false"),
    }

    "AWS" {
        /// Sets the region. Without it, the region is taken from the environment, or discovered.
        aws_region: Option<String> = OPTIONAL_TEXT(""),
        /// Names the cluster's VPC. Without it, the VPC is found by `--aws-vpc-tags`, or discovered.
        aws_vpc_id: Option<String> = OPTIONAL_TEXT(""),
        /// Selects the one VPC that has all these tags.
        aws_vpc_tags: BTreeMap<String, String> = MAP(""),
        /// Has no effect, because the VPC must have every tag of `--aws-vpc-tags`.
        aws_vpc_tag_key: String = TEXT("Name"),
        /// Limits the attempts at each AWS call, including the first.
        aws_max_retries: Option<usize> = LIMIT("10"),
        /// Overrides endpoint URLs by the SDK's service ID, such as `EC2` or `Elastic Load Balancing v2`.
        aws_api_endpoints: EndpointOverrides = ENDPOINTS(""),
        /// Limits the calls per second, by service ID and operation. It replaces the built-in limits of the operations that match.
        aws_api_throttle: Throttle = THROTTLES(""),
    }

    "Load balancers" {
        /// Adds these tags to every AWS resource that the controller creates.
        default_tags: BTreeMap<String, String> = MAP(""),
        /// Lists tag keys that something else manages. The controller never adds, changes or removes them.
        external_managed_tags: Vec<String> = LIST(""),
        /// Sets the target type of objects that do not set one.
        default_target_type: TargetType = TARGET_TYPE("instance"),
        /// Sets the scheme of objects that do not set one.
        default_load_balancer_scheme: Scheme = SCHEME("internal"),
        /// Sets the TLS policy of HTTPS and TLS listeners that do not set one.
        default_ssl_policy: String = TEXT("ELBSecurityPolicy-2016-08"),
        /// Sets how long a replaced target group is kept after its traffic has moved. An internet-facing load balancer is kept for as long after an internal one has replaced it.
        handover_delay: Duration = DURATION("2m"),
        /// Moves traffic to new targets after this long, even if they are not healthy. Without it, the change waits for them.
        handover_timeout: Option<Duration> = OPTIONAL_DURATION(""),
        /// Sets how long the old load balancer goes on serving after an object's address has changed.
        dns_delay: Duration = DURATION("1h"),
        /// Sets how often the controller checks a load balancer that is still provisioning.
        lb_stabilization_monitor_interval: Duration = DURATION("2m"),
        /// Manages the WAF Classic web ACLs of ALBs.
        enable_waf: bool = BOOL("true"),
        /// Manages the WAFv2 web ACLs of ALBs.
        enable_wafv2: bool = BOOL("true"),
        /// Manages the Shield Advanced protection of ALBs.
        enable_shield: bool = BOOL("true"),
        /// Limits certificate discovery to the certificates of these private certificate authorities.
        allowed_certificate_authority_arns: Vec<String> = LIST(""),
        /// Names the private certificate authority for the certificates that the controller requests.
        default_pca_arn: Option<String> = OPTIONAL_TEXT(""),
    }

    "Security groups" {
        /// Puts one shared security group on all load balancers, and has the targets admit that group.
        enable_backend_security_group: bool = BOOL("true"),
        /// Names an existing security group to use as the shared one. The controller never tags or deletes it.
        backend_security_group: Option<String> = OPTIONAL_TEXT(""),
        /// Manages the targets' security group rules even for load balancers that have your own security groups.
        enable_manage_backend_security_group_rules: bool = BOOL("false"),
        /// Opens all ports of the targets to the load balancer, instead of only the range in use.
        disable_restricted_sg_rules: bool = BOOL("false"),
        /// Lists more tags that a target's security group must have before the controller adds rules to it.
        service_target_eni_security_group_tags: BTreeMap<String, String> = MAP(""),
    }

    "Ingresses and Services" {
        /// Sets the value of the `kubernetes.io/ingress.class` annotation to serve. If it is empty, the controller serves `alb` and Ingresses without a class.
        ingress_class: String = TEXT("alb"),
        /// Refuses new uses of the `kubernetes.io/ingress.class` annotation.
        disable_ingress_class_annotation: bool = BOOL("false"),
        /// Refuses new and changed `group.name` annotations.
        disable_ingress_group_name_annotation: bool = BOOL("false"),
        /// Answers 503 on a path whose Service does not exist, instead of holding the Ingress.
        tolerate_non_existent_backend_service: bool = BOOL("true"),
        /// Answers 503 on a path whose `actions` annotation does not exist, instead of holding the Ingress.
        tolerate_non_existent_backend_action: bool = BOOL("true"),
        /// Reads an Ingress's OIDC Secret, or a TLS Secret to import, only if it has this label.
        required_secrets_label: Option<(String, String)> = LABEL(""),
        /// Sets the `loadBalancerClass` to serve. The webhook also gives it to new Services of type LoadBalancer.
        load_balancer_class: String = TEXT("service.k8s.aws/nlb"),
    }

    "Targets" {
        /// Has no effect. Pods are always found through EndpointSlices, into which Kubernetes mirrors Endpoints.
        enable_endpoint_slices: bool = BOOL("true"),
        /// Limits the targets in one target group, including draining ones. 0 means no limit.
        max_targets_per_target_group: Option<usize> = LIMIT("0"),
        /// Sets the longest time between two reads of target health while a pod waits for its readiness gate.
        targetgroupbinding_requeue_duration: Duration = DURATION("15s"),
        /// Adds readiness gates to pods in the namespaces that ask for them.
        enable_pod_readiness_gate_inject: bool = BOOL("true"),
        /// Names the environment variable that gives a container its QUIC server ID.
        quic_environment_variable_name: String = TEXT("AWS_LBC_QUIC_SERVER_ID"),
    }

    "Workers" {
        /// Sets how many Ingress groups are reconciled at once.
        ingress_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Sets how many Services are reconciled at once.
        service_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Sets how many TargetGroupBindings are reconciled at once.
        targetgroupbinding_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Sets how many GatewayClasses are reconciled at once.
        gateway_class_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Sets how many ALB Gateways are reconciled at once.
        alb_gateway_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Sets how many NLB Gateways are reconciled at once.
        nlb_gateway_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Sets how many GlobalAccelerators are reconciled at once.
        globalaccelerator_max_concurrent_reconciles: usize = AT_LEAST_ONE("1"),
        /// Sets the longest wait before a failed TargetGroupBinding is tried again.
        targetgroupbinding_max_exponential_backoff_delay: Duration = DURATION("1m"),
        /// Sets the longest wait before a failed GlobalAccelerator is tried again.
        globalaccelerator_max_exponential_backoff_delay: Duration = DURATION("1m"),
    }

    "Listeners" {
        /// Serves `/metrics` at this address. 0 turns it off.
        metrics_bind_addr: Option<SocketAddr> = ADDRESS(":8080"),
        /// Serves `/healthz` and `/readyz` at this address. 0 turns them off.
        health_probe_bind_addr: Option<SocketAddr> = ADDRESS(":61779"),
        /// Serves the admission webhooks on this port. -1 turns them off.
        webhook_bind_port: Option<u16> = PORT("9443"),
        /// Names the folder of the webhooks' certificate, which is reloaded when it changes. The default is `k8s-webhook-server/serving-certs` in the temporary folder.
        webhook_cert_dir: Option<PathBuf> = OPTIONAL_PATH(""),
        /// Names the certificate's file in that folder. The default is `tls.crt`.
        webhook_cert_file: Option<PathBuf> = OPTIONAL_PATH(""),
        /// Names the private key's file in that folder. The default is `tls.key`.
        webhook_key_file: Option<PathBuf> = OPTIONAL_PATH(""),
        /// Has the controller issue and rotate the webhooks' certificate, instead of reading it from files. The replicas share it in this Secret of the controller's namespace.
        webhook_cert_secret: Option<String> = OPTIONAL_TEXT(""),
        /// Names the Service for which that certificate is issued.
        webhook_service: String = TEXT("aws-load-balancer-webhook-service"),
        /// Names the mutating and the validating webhook configuration, whose CA bundles the controller keeps up to date.
        webhook_configuration: String = TEXT("aws-load-balancer-webhook"),
        /// Requires callers of the webhooks to present a client certificate that the CA in this file has signed.
        kube_ca_pem_filepath: Option<PathBuf> = OPTIONAL_PATH(""),
    }

    "Leader election" {
        /// Lets a replica write only while it holds the Lease.
        enable_leader_election: bool = BOOL("true"),
        /// Names the Lease.
        leader_election_id: String = TEXT("aws-load-balancer-controller-leader"),
        /// Names the namespace of the Lease. The default is the pod's own.
        leader_election_namespace: Option<String> = OPTIONAL_TEXT(""),
    }
}
