//! The controller's flags, feature gates and environment variables.

mod command_line;
mod flags;
mod gates;
mod go;
#[cfg(test)]
mod reference;
mod syntax;
#[cfg(test)]
mod tests;
mod unknown;

use std::path::PathBuf;

pub use flags::Settings;
pub use gates::{Gate, Gates};
pub use go::{parse_bool, parse_duration};

/// What is wrong with the flags, and what to write instead.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

/// A row of the table of flags.
struct Flag {
    field: &'static str,
    section: &'static str,
    help: &'static str,
    placeholder: &'static str,
    default: &'static str,
    set: fn(&mut Settings, &str) -> Result<(), String>,
}

impl Flag {
    fn name(&self) -> String {
        self.field.replace('_', "-")
    }
}

/// The tags by which the controller finds its resources again.
const TRACKING_TAGS: [&str; 10] = [
    "elbv2.k8s.aws/cluster",
    "elbv2.k8s.aws/resource",
    "ingress.k8s.aws/stack",
    "ingress.k8s.aws/resource",
    "service.k8s.aws/stack",
    "service.k8s.aws/resource",
    "gateway.k8s.aws.alb/stack",
    "gateway.k8s.aws.alb/resource",
    "gateway.k8s.aws.nlb/stack",
    "gateway.k8s.aws.nlb/resource",
];

impl Settings {
    /// The settings of cluster `test` with these flags.
    #[cfg(any(test, feature = "test-support"))]
    pub fn for_tests(flags: &[&str]) -> Self {
        Self::parse(["--cluster-name=test"].iter().chain(flags)).expect("valid flags")
    }

    /// Checks what no single flag shows. The controller does not start otherwise.
    pub fn validate(&self) -> Result<(), SettingsError> {
        let refuse = |message: String| Err(SettingsError(message));
        if self.cluster_name.is_empty() {
            return refuse("--cluster-name is required: give the name of this Kubernetes cluster".into());
        }
        for key in TRACKING_TAGS {
            let flag = match () {
                _ if self.default_tags.contains_key(key) => "--default-tags",
                _ if self.external_managed_tags.iter().any(|external| external == key) => "--external-managed-tags",
                _ => continue,
            };
            return refuse(format!("the controller finds its resources by the tag {key}: remove it from {flag}"));
        }
        if let Some(key) = self.external_managed_tags.iter().find(|key| self.default_tags.contains_key(*key)) {
            return refuse(format!("the tag {key:?} is in both --default-tags and --external-managed-tags: keep one"));
        }
        if let Some(group) = self.backend_security_group.as_ref().filter(|group| !group.starts_with("sg-")) {
            return refuse(format!(
                "--backend-security-group is {group:?}: write the group's ID, which starts with sg-"
            ));
        }
        if self.enable_manage_backend_security_group_rules && !self.enable_backend_security_group {
            return refuse(
                "--enable-manage-backend-security-group-rules needs the shared security group: \
                 remove --enable-backend-security-group=false"
                    .into(),
            );
        }
        Ok(())
    }

    /// Flags that are accepted but do not do what they say, to be logged at start-up.
    pub fn warnings(&self) -> Vec<String> {
        let cases = [
            (
                !matches!(self.log_level.as_str(), "debug" | "info"),
                "--log-level is neither debug nor info, so the level is info",
            ),
            (
                !self.enable_endpoint_slices,
                "--enable-endpoint-slices=false has no effect: EndpointSlices are always used",
            ),
            (self.aws_vpc_tag_key != "Name", "--aws-vpc-tag-key has no effect: every tag of --aws-vpc-tags counts"),
            (
                self.aws_vpc_id.is_some() && !self.aws_vpc_tags.is_empty(),
                "--aws-vpc-tags has no effect beside --aws-vpc-id",
            ),
            (
                self.backend_security_group.is_some() && !self.enable_backend_security_group,
                "--backend-security-group has no effect beside --enable-backend-security-group=false",
            ),
        ];
        let stray = self.stray.iter().map(|word| {
            format!("the argument {word:?} belongs to no flag and has no effect; a boolean is written --name=false")
        });
        cases.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).chain(stray).collect()
    }

    /// How often a failed AWS call is repeated, if a flag says so. The flag counts the first attempt too.
    pub fn aws_retries(&self) -> Option<u32> {
        self.aws_max_retries.map(|attempts| u32::try_from(attempts - 1).unwrap_or(u32::MAX))
    }

    pub fn debug_logging(&self) -> bool {
        self.log_level == "debug"
    }

    /// The region that the flag or the environment states.
    pub fn region(&self) -> Option<String> {
        self.aws_region.clone().or_else(|| variable("AWS_DEFAULT_REGION")).or_else(|| variable("AWS_REGION"))
    }

    /// The instance that the controller runs on, if `NODENAME` tells.
    pub fn node_instance_id(&self) -> Option<String> {
        variable("NODENAME").filter(|name| name.starts_with("i-"))
    }

    /// The files of the webhooks' certificate and of its key.
    pub fn webhook_cert_paths(&self) -> (PathBuf, PathBuf) {
        let default_folder = || std::env::temp_dir().join("k8s-webhook-server/serving-certs");
        let folder = self.webhook_cert_dir.clone().unwrap_or_else(default_folder);
        let file = |name: &Option<PathBuf>, default: &str| folder.join(name.as_deref().unwrap_or(default.as_ref()));
        (file(&self.webhook_cert_file, "tls.crt"), file(&self.webhook_key_file, "tls.key"))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
