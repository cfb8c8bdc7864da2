//! ALBTargetControlConfig.

use k8s_openapi::api::core::v1::ResourceRequirements;
use lbc_aws_types::ProtocolVersion;

use super::declare::{keywords, kind, record};
use super::schema;

kind! {
    /// Describes the ALB target control agent that is added to pods as a sidecar.
    pub struct ALBTargetControlConfig
    in "elbv2.k8s.aws" / "v1beta1" / "albtargetcontrolconfigs", NamespaceResourceScope {
        spec: ALBTargetControlConfigSpec,
    }
}

const HOST_AND_PORT: &str = "^.+:[0-9]+$";

record! {
    /// The agent's image and settings.
    #[derive(Default)]
    pub struct ALBTargetControlConfigSpec {
        /// The agent's container image.
        image: String,
        /// host:port on which the agent takes requests from the load balancer.
        #[schemars(pattern(HOST_AND_PORT))]
        data_address: String,
        /// host:port on which the agent exchanges control messages with the load balancer.
        #[schemars(pattern(HOST_AND_PORT))]
        control_address: String,
        /// host:port of the application behind the agent.
        #[schemars(pattern(HOST_AND_PORT))]
        destination_address: String,
        /// How many requests the pod is given at once.
        #[schemars(range(min = 0, max = 1000), extend("default" = 1))]
        max_concurrency?: Option<i32>,
        /// Path of the certificate that the agent shows the load balancer.
        tls_cert_path?: Option<String>,
        /// Path of that certificate's private key.
        tls_key_path?: Option<String>,
        /// The ELB security policy for those connections.
        tls_security_policy?: Option<String>,
        /// The protocol between load balancer and agent.
        #[schemars(schema_with = "schema::words::<ProtocolVersion>")]
        protocol_version?: Option<ProtocolVersion>,
        /// The agent's log level.
        rust_log?: Option<AgentLogLevel>,
        /// The sidecar's requests and limits.
        #[schemars(schema_with = "schema::resource_requirements")]
        resources?: Option<ResourceRequirements>,
    }
}

keywords! {
    pub enum AgentLogLevel {
        Debug = "debug",
        Info = "info",
        Error = "error",
    }
}
