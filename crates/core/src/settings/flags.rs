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
        /// Name of the cluster. It goes into the tags and names of AWS resources, so never change it. Required.
        cluster_name: String = TEXT(""),
        /// `debug` or `info`.
        log_level: String = TEXT("info"),
        /// Switches features on or off.
        gates as "feature-gates": Gates = GATES(""),
        /// Path of a kubeconfig file, for running outside the cluster.
        kubeconfig: Option<PathBuf> = OPTIONAL_PATH(""),
        /// Serve one namespace instead of all.
        watch_namespace: Option<String> = OPTIONAL_TEXT(""),
        /// How often everything is compared with AWS and drift is repaired.
        sync_period: Duration = DURATION("10m"),
        /// Write nothing to AWS or to the cluster, and take no Lease. Log and export what would be changed, once per sync period.
        observe_only: bool = BOOL("false"),
    }

    "AWS" {
        /// The region. Otherwise it is taken from the environment, or discovered.
        aws_region: Option<String> = OPTIONAL_TEXT(""),
        /// The cluster's VPC. Otherwise it is found by `--aws-vpc-tags`, or discovered.
        aws_vpc_id: Option<String> = OPTIONAL_TEXT(""),
        /// Use the one VPC that has all these tags.
        aws_vpc_tags: BTreeMap<String, String> = MAP(""),
        /// Has no effect: every tag of `--aws-vpc-tags` counts.
        aws_vpc_tag_key: String = TEXT("Name"),
        /// Attempts per AWS call, counting the first.
        aws_max_retries: Option<usize> = LIMIT("10"),
        /// Endpoint URLs by the SDK's service ID, such as `EC2` or `Elastic Load Balancing v2`.
        aws_api_endpoints: EndpointOverrides = ENDPOINTS(""),
        /// Limits on calls a second, by service ID and operation. They replace the built-in limits of the operations that match.
        aws_api_throttle: Throttle = THROTTLES(""),
    }

    "Load balancers" {
        /// Tags for every AWS resource that the controller creates.
        default_tags: BTreeMap<String, String> = MAP(""),
        /// Tag keys that belong to someone else, and are never added, changed or removed.
        external_managed_tags: Vec<String> = LIST(""),
        /// Target type of objects that state none.
        default_target_type: TargetType = TARGET_TYPE("instance"),
        /// Scheme of objects that state none.
        default_load_balancer_scheme: Scheme = SCHEME("internal"),
        /// Security policy of HTTPS and TLS listeners that state none.
        default_ssl_policy: String = TEXT("ELBSecurityPolicy-2016-08"),
        /// How long a replaced target group stays after its traffic has moved, and a public load balancer after an
        /// internal one has replaced it.
        handover_delay: Duration = DURATION("2m"),
        /// Move traffic to new targets that are still not healthy after this long. If empty, the change waits for them.
        handover_timeout: Option<Duration> = OPTIONAL_DURATION(""),
        /// How long a load balancer goes on serving after the address of its object has changed.
        dns_delay: Duration = DURATION("1h"),
        /// How often a load balancer that is still provisioning is looked at.
        lb_stabilization_monitor_interval: Duration = DURATION("2m"),
        /// Manage the web ACLs of WAF Classic on ALBs.
        enable_waf: bool = BOOL("true"),
        /// Manage the web ACLs of WAFv2 on ALBs.
        enable_wafv2: bool = BOOL("true"),
        /// Manage Shield Advanced protection of ALBs.
        enable_shield: bool = BOOL("true"),
        /// Discover only certificates that these private certificate authorities issued.
        allowed_certificate_authority_arns: Vec<String> = LIST(""),
        /// The private certificate authority for certificates that the controller requests.
        default_pca_arn: Option<String> = OPTIONAL_TEXT(""),
    }

    "Security groups" {
        /// Put one shared security group on all load balancers, and let targets admit that group.
        enable_backend_security_group: bool = BOOL("true"),
        /// An existing security group to use as the shared one. It is never tagged or deleted.
        backend_security_group: Option<String> = OPTIONAL_TEXT(""),
        /// Manage the targets' rules also for load balancers whose security groups the user chose.
        enable_manage_backend_security_group_rules: bool = BOOL("false"),
        /// Open all ports of the targets to the load balancer, instead of the range in use.
        disable_restricted_sg_rules: bool = BOOL("false"),
        /// Further tags that a target's security group must have in order to get rules.
        service_target_eni_security_group_tags: BTreeMap<String, String> = MAP(""),
    }

    "Ingresses and Services" {
        /// The value of the `kubernetes.io/ingress.class` annotation to serve. If empty: `alb`, and Ingresses
        /// without a class.
        ingress_class: String = TEXT("alb"),
        /// Refuse new uses of the `kubernetes.io/ingress.class` annotation.
        disable_ingress_class_annotation: bool = BOOL("false"),
        /// Refuse new and changed `group.name` annotations.
        disable_ingress_group_name_annotation: bool = BOOL("false"),
        /// Answer 503 on a path whose Service does not exist, instead of holding the Ingress.
        tolerate_non_existent_backend_service: bool = BOOL("true"),
        /// Answer 503 on a path whose `actions` annotation does not exist, instead of holding the Ingress.
        tolerate_non_existent_backend_action: bool = BOOL("true"),
        /// Read an Ingress's OIDC Secret only if it has this label.
        required_secrets_label: Option<(String, String)> = LABEL(""),
        /// The `loadBalancerClass` to serve, which the webhook also gives to new LoadBalancer Services.
        load_balancer_class: String = TEXT("service.k8s.aws/nlb"),
    }

    "Targets" {
        /// Has no effect: pods are always found through EndpointSlices, into which Kubernetes mirrors Endpoints.
        enable_endpoint_slices: bool = BOOL("true"),
        /// The most targets to keep in one target group, draining ones included. 0 is no limit.
        max_targets_per_target_group: Option<usize> = LIMIT("0"),
        /// The longest pause between health polls while a pod waits for its readiness gate.
        targetgroupbinding_requeue_duration: Duration = DURATION("15s"),
        /// Add readiness gates to pods in the namespaces that ask for them.
        enable_pod_readiness_gate_inject: bool = BOOL("true"),
        /// The container variable that receives a pod's QUIC server ID.
        quic_environment_variable_name: String = TEXT("AWS_LBC_QUIC_SERVER_ID"),
    }

    "Workers" {
        /// Ingress groups reconciled at once.
        ingress_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// Services reconciled at once.
        service_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// TargetGroupBindings reconciled at once.
        targetgroupbinding_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// GatewayClasses reconciled at once.
        gateway_class_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// ALB Gateways reconciled at once.
        alb_gateway_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// NLB Gateways reconciled at once.
        nlb_gateway_max_concurrent_reconciles: usize = AT_LEAST_ONE("3"),
        /// GlobalAccelerators reconciled at once.
        globalaccelerator_max_concurrent_reconciles: usize = AT_LEAST_ONE("1"),
        /// The longest pause before a failed TargetGroupBinding is tried again.
        targetgroupbinding_max_exponential_backoff_delay: Duration = DURATION("1m"),
        /// The longest pause before a failed GlobalAccelerator is tried again.
        globalaccelerator_max_exponential_backoff_delay: Duration = DURATION("1m"),
    }

    "Listeners" {
        /// Where `/metrics` is served. 0 switches it off.
        metrics_bind_addr: Option<SocketAddr> = ADDRESS(":8080"),
        /// Where `/healthz` and `/readyz` are served. 0 switches them off.
        health_probe_bind_addr: Option<SocketAddr> = ADDRESS(":61779"),
        /// The port of the admission webhooks. -1 switches them off.
        webhook_bind_port: Option<u16> = PORT("9443"),
        /// The folder of the webhooks' certificate, which is reloaded when it changes. If empty,
        /// `k8s-webhook-server/serving-certs` in the temporary folder.
        webhook_cert_dir: Option<PathBuf> = OPTIONAL_PATH(""),
        /// The certificate's file in that folder. If empty, `tls.crt`.
        webhook_cert_file: Option<PathBuf> = OPTIONAL_PATH(""),
        /// The private key's file in that folder. If empty, `tls.key`.
        webhook_key_file: Option<PathBuf> = OPTIONAL_PATH(""),
        /// Issue and rotate the webhooks' certificate, and share it between replicas in this Secret of the
        /// controller's namespace, instead of reading it from files.
        webhook_cert_secret: Option<String> = OPTIONAL_TEXT(""),
        /// The Service whose name that certificate carries.
        webhook_service: String = TEXT("aws-load-balancer-webhook-service"),
        /// The mutating and the validating webhook configuration whose CA bundles follow that certificate.
        webhook_configuration: String = TEXT("aws-load-balancer-webhook"),
        /// Demand of the webhooks' callers a client certificate signed by the CA in this file.
        kube_ca_pem_filepath: Option<PathBuf> = OPTIONAL_PATH(""),
    }

    "Leader election" {
        /// Write only while holding the Lease.
        enable_leader_election: bool = BOOL("true"),
        /// Name of the Lease.
        leader_election_id: String = TEXT("aws-load-balancer-controller-leader"),
        /// Namespace of the Lease. If empty, the pod's own.
        leader_election_namespace: Option<String> = OPTIONAL_TEXT(""),
    }
}
