//! The feature gates.

use std::collections::BTreeMap;

use super::go::parse_bool;

macro_rules! gates {
    ($($(#[doc = $help:literal])+ $name:ident = $default:literal,)*) => {
        /// A feature gate, spelt as in `--feature-gates`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Gate {
            $($(#[doc = $help])+ $name,)*
        }

        impl Gate {
            pub const ALL: &[Gate] = &[$(Gate::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Gate::$name => stringify!($name),)* }
            }

            pub(super) fn on_by_default(self) -> bool {
                match self { $(Gate::$name => $default,)* }
            }

            pub(super) fn help(self) -> &'static str {
                match self { $(Gate::$name => concat!($($help),+).trim_start(),)* }
            }
        }
    };
}

gates! {
    /// Tag listeners and rules.
    ListenerRulesTagging = true,
    /// Let a forward action have several target groups.
    WeightedTargetGroups = true,
    /// Serve only Services of type LoadBalancer, even if a NodePort Service is annotated for an NLB.
    ServiceTypeLoadBalancerOnly = false,
    /// When no pod is ready, register the pods whose node has stopped reporting.
    EndpointsFailOpen = true,
    /// Create NLBs for Services.
    EnableServiceController = true,
    /// Allow the target type `ip`.
    EnableIPTargetType = true,
    /// Merge a Service's TCP and UDP ports of one number into a TCP_UDP listener, unless it is annotated otherwise.
    EnableTCPUDPListener = false,
    /// Find the cluster's load balancers and target groups through the Resource Groups Tagging API.
    EnableRGTAPI = false,
    /// In subnet discovery, skip subnets that are tagged for other clusters only.
    SubnetsClusterTagCheck = true,
    /// Apply the timeout and success codes of NLB health checks.
    NLBHealthCheckAdvancedConfig = true,
    /// Create new NLBs with security groups.
    NLBSecurityGroup = true,
    /// Allow an ALB with a single subnet.
    ALBSingleSubnet = false,
    /// Manage capacity reservations.
    LBCapacityReservation = true,
    /// When no subnet has a role tag, tell public from private ones by their route tables.
    SubnetDiscoveryByReachability = true,
    /// Serve Gateways of controller `gateway.k8s.aws/nlb`, if the Gateway API is installed.
    NLBGatewayAPI = true,
    /// Serve Gateways of controller `gateway.k8s.aws/alb`, if the Gateway API is installed.
    ALBGatewayAPI = true,
    /// Attach ListenerSets to Gateways, if their CRD is installed.
    GatewayListenerSet = true,
    /// Serve GlobalAccelerator objects.
    GlobalAcceleratorController = false,
    /// Turn mutual TLS and ALPN off when their annotations are removed, instead of leaving them as they are in AWS.
    EnhancedDefaultBehavior = false,
    /// Let an object's own tags win over `--default-tags`.
    EnableDefaultTagsLowPriority = false,
    /// Add the ALB target control agent to pods that ask for it.
    ALBTargetControlAgent = false,
    /// Request ACM certificates for Ingresses that ask for one, and delete them when unused.
    EnableCertificateManagement = false,
    /// Write each Ingress's part of the desired state, as text, into its `dry-run-plan` annotation. It is still deployed.
    IngressPlanAnnotation = false,
    /// Also serve the classes and kinds of EKS Auto Mode. Keep it off on a real Auto Mode cluster.
    AutoModeAPI = false,
    /// Import the TLS Secrets of Ingresses and Gateways into ACM.
    ImportCertificates = false,
}

/// The gates that were set explicitly, over their defaults.
#[derive(Clone, Debug, Default)]
pub struct Gates(BTreeMap<Gate, bool>);

impl Gates {
    pub fn on(&self, gate: Gate) -> bool {
        self.0.get(&gate).copied().unwrap_or(gate.on_by_default())
    }

    /// Reads `Name=true,Other=false`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let setting = |item: &str| {
            let (name, value) =
                item.split_once('=').ok_or_else(|| format!("write {item:?} as Name=true or Name=false"))?;
            let gate = find(name.trim())?;
            Ok((gate, parse_bool(value.trim()).map_err(|fix| format!("for {}, {fix}", gate.name()))?))
        };
        text.split(',').filter(|item| !item.trim().is_empty()).map(setting).collect::<Result<_, String>>().map(Self)
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

fn find(name: &str) -> Result<Gate, String> {
    let gates = || Gate::ALL.iter().copied();
    gates().find(|gate| gate.name() == name).ok_or_else(|| {
        let distance = |gate: &Gate| strsim::levenshtein(&gate.name().to_lowercase(), &name.to_lowercase());
        match gates().min_by_key(distance).filter(|gate| distance(gate) <= 4) {
            Some(gate) => format!("there is no feature gate {name:?}; did you mean {}?", gate.name()),
            None => format!("there is no feature gate {name:?}; the command `flags` lists them"),
        }
    })
}
