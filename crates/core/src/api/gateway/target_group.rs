use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use lbc_aws_types::{IpFamily, Protocol, ProtocolVersion, TargetType};

#[cfg(test)]
use super::ConfigurationStatus;
#[cfg(test)]
use crate::api::declare::kind;
use crate::api::declare::record;
use crate::api::{KeyValue, schema};

#[cfg(test)]
kind! {
    /// Settings for the target groups through which routes reach a backend.
    pub struct TargetGroupConfiguration
    in "gateway.k8s.aws" / "v1" / "targetgroupconfigurations", NamespaceResourceScope {
        spec: TargetGroupConfigurationSpec,
        status: ConfigurationStatus,
    }
}

record! {
    /// The backend and its settings.
    #[derive(Default)]
    pub struct TargetGroupConfigurationSpec {
        /// The backend. Leave it out where a LoadBalancerConfiguration names this object as its default.
        target_reference?: Option<TargetReference>,
        /// Settings for particular routes, which override the default ones.
        route_configurations?: Vec<RouteConfiguration>,
        /// Settings for all routes.
        default_configuration?: TargetGroupProps,
    }

    #[derive(Default)]
    pub struct TargetReference {
        /// The backend's API group.
        #[schemars(extend("default" = ""))]
        group?: Option<String>,
        /// The backend's kind, Service or Gateway.
        #[schemars(extend("default" = "Service"))]
        kind?: Option<String>,
        /// The backend's name, in this namespace.
        name: String,
    }

    pub struct RouteConfiguration {
        /// The routes to match. The most specific entry that matches is used.
        route_identifier: RouteIdentifier,
        /// The settings for those routes.
        target_group_props: TargetGroupProps,
    }

    #[derive(Default)]
    pub struct RouteIdentifier {
        /// The kind of the routes, such as HTTPRoute.
        kind?: String,
        /// The namespace of the routes. If absent, any namespace matches.
        namespace?: String,
        /// The name of the route. If absent, any name matches.
        name?: String,
    }

    #[derive(Default)]
    pub struct TargetGroupProps {
        /// Name of the target group, instead of a generated one.
        target_group_name?: Option<String>,
        /// The address family of the targets.
        #[schemars(schema_with = "schema::words::<IpFamily>")]
        ip_address_type?: Option<IpFamily>,
        /// How targets are checked.
        health_check_config?: Option<HealthCheckConfiguration>,
        /// Limits instance targets to the nodes with these labels.
        #[schemars(schema_with = "schema::label_selector")]
        node_selector?: Option<LabelSelector>,
        /// Whether traffic goes to node ports (instance) or straight to pods (ip).
        #[schemars(schema_with = "schema::target_type")]
        target_type?: Option<TargetType>,
        /// The protocol towards the targets.
        #[schemars(with = "String", extend("enum" = ["HTTP", "HTTPS", "TCP", "TLS", "UDP", "TCP_UDP"]))]
        protocol?: Option<Protocol>,
        /// The HTTP version towards the targets.
        #[schemars(schema_with = "schema::words::<ProtocolVersion>")]
        protocol_version?: Option<ProtocolVersion>,
        /// Set when other clusters register targets in this group too.
        enable_multi_cluster?: Option<bool>,
        /// Attributes of the target group.
        target_group_attributes?: Vec<KeyValue>,
        /// Tags for the target group.
        tags?: Option<BTreeMap<String, String>>,
        /// The control port of the ALB target control agent.
        target_control_port?: Option<i32>,
    }

    #[derive(Default)]
    pub struct HealthCheckConfiguration {
        /// Successful checks in a row that make a target healthy.
        healthy_threshold_count?: Option<i32>,
        /// Seconds between checks.
        health_check_interval?: Option<i32>,
        /// The path that is requested.
        health_check_path?: Option<String>,
        /// A number, the name of a Service port, or traffic-port.
        health_check_port?: Option<String>,
        /// The protocol of the check.
        #[schemars(with = "String", extend("enum" = ["HTTP", "HTTPS", "TCP"]))]
        health_check_protocol?: Option<Protocol>,
        /// Seconds to wait for an answer.
        health_check_timeout?: Option<i32>,
        /// Failed checks in a row that make a target unhealthy.
        unhealthy_threshold_count?: Option<i32>,
        /// The status codes that count as healthy.
        matcher?: Option<HealthCheckMatcher>,
    }

    #[derive(Default)]
    pub struct HealthCheckMatcher {
        /// HTTP status codes, such as 200 or 200-299.
        http_code?: Option<String>,
        /// gRPC status codes, such as 0 or 0-12.
        grpc_code?: Option<String>,
    }
}
