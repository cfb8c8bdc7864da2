//! The sandbox as a walk finds it, and the controller in it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lbc_sandbox::{ControlPlane, Sandbox};

use super::manifests::{self, TAKEN_NAME, security_group_name};
use super::world::Sources;
use crate::support::cloud::{Cloud, PRIVATE_SUBNETS, VPC};
use crate::support::{Launch, Output, json, project_file};

/// Both `--handover-delay` and `--dns-delay`.
pub const HANDOVER_DELAY: Duration = Duration::from_millis(400);
/// Longer than a restart takes.
pub const READ_LAG: Duration = Duration::from_millis(1500);
/// Long enough for the calls that follow a registration or a creation to meet targets that serve nothing yet.
const WARM_UP: Duration = Duration::from_millis(200);

pub fn control_plane() -> Result<ControlPlane> {
    ControlPlane::start(&[project_file("crds"), project_file("crates/sandbox/gateway-api.yaml")])
}

pub fn sandbox(control_plane: Arc<ControlPlane>) -> Result<Sandbox> {
    let sandbox = Sandbox::on(control_plane)?;
    sandbox.enforce_policy(&[project_file("iam_policy.json")], &[])?;
    for manifest in manifests::fixtures() {
        sandbox.kube.apply_object(&manifest)?;
    }
    for sources in Sources::ALL {
        create_security_group(&sandbox.cloud, sources)?;
    }
    let strangers = json!({"Name": TAKEN_NAME, "Type": "network", "Scheme": "internal", "Subnets": PRIVATE_SUBNETS});
    sandbox.cloud.call("elbv2", "CreateLoadBalancer", strangers)?;
    sandbox.cloud.configure(|conditions| {
        conditions.healthy_after = WARM_UP;
        conditions.provisioning = WARM_UP / 2;
        conditions.shuffle = true;
    });
    Ok(sandbox)
}

fn create_security_group(cloud: &Cloud, sources: Sources) -> Result<()> {
    let name = security_group_name(sources);
    let tags = json!([{"ResourceType": "security-group", "Tags": [{"Key": "Name", "Value": name}]}]);
    let group = json!({"GroupName": name, "GroupDescription": name, "VpcId": VPC, "TagSpecifications": tags});
    let created = cloud.call("ec2", "CreateSecurityGroup", group)?;
    let ranges: Vec<_> = sources.ranges().iter().map(|range| json!({"CidrIp": range})).collect();
    let permission = json!({"IpProtocol": "tcp", "FromPort": 80, "ToPort": 8080, "IpRanges": ranges});
    let rules = json!({"GroupId": created["GroupId"], "IpPermissions": [permission]});
    cloud.call("ec2", "AuthorizeSecurityGroupIngress", rules)?;
    Ok(())
}

pub fn launch(binary: &Path) -> Result<Launch> {
    let delay = format!("{}ms", HANDOVER_DELAY.as_millis());
    let unthrottled = ["Elastic Load Balancing v2", "EC2", "ACM"].map(|service| format!("{service}:.*=9999:9999"));
    let launch = Launch::default()
        .flag(format!("--handover-delay={delay}"))
        .flag(format!("--aws-api-throttle={}", unthrottled.join(",")));
    let help = Output::of(std::process::Command::new(binary).arg("--help"))?.success()?;
    Ok(if help.contains("--dns-delay") { launch.flag(format!("--dns-delay={delay}")) } else { launch })
}
