//! A binding's target group as it is: each target's health, and the way to it through security groups.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws::{BalancerKind, IpFamily, LoadBalancer, Source, Subnet, TargetGroup, TargetState};
use lbc_core::binding::{
    self, Binding, Endpoint, Endpoints, EndpointsError, Health, InterfaceLookup, Interfaces, NeededRules,
    SecurityGroupPreference, SecurityGroupsById, TargetGroupAccess, TargetHost, TargetId, some_of,
};

use super::path::{Flow, Origin};
use super::{Finding, Inspector, kubectl};
use crate::cli::terminal::Tone;
use crate::reconcile::binding::survey::{self, Findings};
use crate::reconcile::binding::{account_of, find_group, find_provenance};

/// What is read once for any number of bindings.
pub struct Picture {
    pub interfaces: Interfaces,
    pub groups: SecurityGroupsById,
    pub subnets: Vec<Subnet>,
    pub balancers: Vec<LoadBalancer>,
    pub target_groups: Vec<TargetGroup>,
}

#[derive(Default)]
pub struct GroupReport {
    pub group: Option<TargetGroup>,
    /// One line for each target that is registered or should be.
    pub targets: Vec<(Tone, String)>,
    /// The rules that let the load balancer through.
    pub path: Vec<String>,
    pub findings: Vec<Finding>,
}

impl Inspector<'_> {
    pub fn endpoints(&self, binding: &Binding) -> Result<Endpoints, EndpointsError> {
        Endpoints::resolve(binding, self.cluster, &self.session.settings)
    }

    /// The target group's tags are read only where the binding could be in the wrong.
    pub async fn standing(&self, binding: &Binding, arn: &str) -> Result<TargetGroupAccess, lbc_aws::Error> {
        let rivals = binding.rivals(self.cluster);
        if rivals.is_empty() && binding.is_observed() {
            return Ok(TargetGroupAccess::Acts);
        }
        let provenance = find_provenance(&self.aws, arn, &self.session.settings.cluster_name).await?;
        Ok(TargetGroupAccess::of(binding, &rivals, provenance.as_ref(), self.cluster))
    }

    pub async fn picture(&self, bindings: &[Binding]) -> Result<Picture, lbc_aws::Error> {
        let aws = &self.aws;
        let vpc = &self.vpc_id;
        let instances = self.cluster.nodes.iter().filter_map(|node| node.instance_id());
        let mut hosts: BTreeSet<_> = instances.map(|id| TargetHost::Instance(id.into())).collect();
        for endpoints in bindings.iter().filter_map(|binding| self.endpoints(binding).ok()) {
            hosts.extend(survey::hosts(&endpoints));
        }
        let (findings, groups, subnets, balancers, target_groups) = tokio::try_join!(
            Findings::read(aws, vpc, hosts.into_iter().collect(), Vec::new()),
            aws.security_groups(vpc),
            aws.subnets(vpc),
            aws.load_balancers(),
            aws.target_groups(),
        )?;
        let mut interfaces = Interfaces::default();
        findings.teach(&mut interfaces);
        let groups = groups.into_iter().map(|group| (group.id.clone(), group)).collect();
        Ok(Picture { interfaces, groups, subnets, balancers, target_groups })
    }

    pub async fn group_report(&self, binding: &Binding, picture: &Picture) -> GroupReport {
        let mut report = GroupReport::default();
        let mut endpoints = self.endpoints(binding).unwrap_or_else(
            |(EndpointsError::NoBackend(fault) | EndpointsError::Invalid(fault))| Endpoints {
                warnings: vec![fault],
                ..Endpoints::default()
            },
        );
        let preference = SecurityGroupPreference::new(&self.session.settings);
        let mut diagnostics = std::mem::take(&mut endpoints.warnings);
        diagnostics.extend(
            NeededRules::of(binding, &endpoints, &picture.interfaces, &picture.groups, &preference).diagnostics,
        );
        diagnostics.extend(binding::missed_gates(binding, &endpoints, self.cluster));
        let explained = diagnostics.iter().any(|diagnostic| diagnostic.is_error());
        report.findings.extend(self.complaints.about(&binding.object).filter(|_| !explained));

        match self.read_group(binding, picture).await {
            Err(error) => {
                report.findings.push(Finding::unreadable(&format!("the target group of {}", binding.object), &error))
            }
            Ok(None) => {
                let missing = Finding::broken(format!("{}: its target group does not exist", binding.object));
                report.findings.push(match binding.stack() {
                    Some(_) => missing
                        .fix("the controller creates it again within --sync-period")
                        .run(kubectl("describe", &binding.object)),
                    None => missing
                        .fix("replace the binding by one for a target group that exists")
                        .run(kubectl("delete", &binding.object)),
                });
            }
            Ok(Some((group, health))) => {
                let standing = self.standing(binding, &group.arn).await.unwrap_or(TargetGroupAccess::Acts);
                if !standing.acts() {
                    let findings = standing.diagnostic().into_iter().map(Finding::from).collect();
                    return GroupReport { group: Some(group), findings, ..GroupReport::default() };
                }
                report.list_targets(&endpoints, &health);
                if !explained {
                    report.judge_health(binding, &group, &endpoints, &health);
                }
                if let Some(balancer) = picture.balancers.iter().find(|one| group.balancer_arns.contains(&one.arn)) {
                    diagnostics.extend(binding::outside_zones(binding, &endpoints, &balancer.zones));
                    report.trace(&group, balancer, &endpoints, picture, &preference);
                }
                report.group = Some(group);
            }
        }
        report.findings.extend(diagnostics.iter().map(Finding::from));
        report
    }

    pub async fn read_group(
        &self,
        binding: &Binding,
        picture: &Picture,
    ) -> Result<Option<(TargetGroup, Health)>, lbc_aws::Error> {
        let account = account_of(&self.aws, &binding.spec, &self.session.settings.cluster_name);
        let group = match picture.target_groups.iter().find(|group| group.arn == binding.spec.target_group_arn) {
            Some(listed) => Some(listed.clone()),
            None => find_group(&account, &binding.spec).await?,
        };
        let Some(group) = group else { return Ok(None) };
        let health = Health::new(account.target_health(&group.arn).await?);
        Ok(Some((group, health)))
    }
}

fn label(target: &TargetId, endpoint: &Endpoint) -> String {
    match (&endpoint.pod, &endpoint.node) {
        (Some(pod), _) => format!("pod {} ({target})", pod.meta.name),
        (None, Some(node)) => format!("node {} ({target})", node.meta.name),
        (None, None) => target.to_string(),
    }
}

impl GroupReport {
    fn list_targets(&mut self, endpoints: &Endpoints, health: &Health) {
        let state = |target| match health.targets.get(target) {
            None => (Tone::Bad, "not registered".to_owned()),
            Some(found) => {
                let tone = match found.state {
                    TargetState::Healthy => Tone::Good,
                    TargetState::Unhealthy => Tone::Bad,
                    _ => Tone::Doubtful,
                };
                let why = found.description.as_ref().or(found.reason.as_ref());
                (tone, why.map_or(found.state.to_string(), |why| format!("{}: {why}", found.state)))
            }
        };
        let wanted = endpoints.targets.iter().map(|(target, endpoint)| (target, label(target, endpoint)));
        let others = health.targets.keys().filter(|target| !endpoints.targets.contains_key(target));
        for (target, label) in wanted.chain(others.map(|target| (target, format!("{target} (not the Service's)")))) {
            let (tone, state) = state(target);
            self.targets.push((tone, format!("{label} {state}")));
        }
    }

    fn judge_health(&mut self, binding: &Binding, group: &TargetGroup, endpoints: &Endpoints, health: &Health) {
        let name = &group.spec.name;
        let namespace = &binding.meta.namespace;
        let service = &binding.spec.service_ref.name;
        let slices = format!("kubectl get endpointslices -n {namespace} -l kubernetes.io/service-name={service}");
        let unhealthy: Vec<_> = health.targets.values().filter(|found| found.state == TargetState::Unhealthy).collect();
        let unregistered: Vec<_> =
            endpoints.targets.keys().filter(|target| !health.targets.contains_key(target)).collect();
        if endpoints.targets.is_empty() && health.targets.is_empty() {
            let text = format!(
                "target group {name} is empty, so requests fail: Service {namespace}/{service} has nothing ready"
            );
            let finding =
                Finding::doubtful(text).fix("check the Service's selector, and that its pods or nodes are ready");
            self.findings.push(if crate::runtime::is_name(service) { finding.run(slices) } else { finding });
        }
        if !unregistered.is_empty() {
            let text = format!("target group {name} lacks {}", some_of(unregistered));
            let fix = "if this lasts, check that the controller runs, and read the binding's events";
            self.findings.push(Finding::doubtful(text).fix(fix).run(kubectl("describe", &binding.object)));
        }
        if let Some(first) = unhealthy.first() {
            let count = unhealthy.len();
            let all = health.targets.len();
            let why = first.description.as_deref().or(first.reason.as_deref()).unwrap_or_default();
            let text = format!("{count} of {all} targets of {name} fail its health check: {why}");
            let finding = if count == all { Finding::broken(text) } else { Finding::doubtful(text) };
            let fix = "compare the health check's port, path and codes with what the pods answer";
            let command = format!("aws elbv2 describe-target-health --target-group-arn {}", group.arn);
            self.findings.push(finding.fix(fix).run(command));
        }
    }

    fn trace(
        &mut self,
        group: &TargetGroup,
        balancer: &LoadBalancer,
        endpoints: &Endpoints,
        picture: &Picture,
        preference: &SecurityGroupPreference,
    ) {
        let origin = origin(group, balancer, &picture.subnets);
        let mut flows = BTreeMap::<_, Vec<String>>::new();
        for (target, endpoint) in &endpoints.targets {
            let Some(InterfaceLookup::Found(interface)) =
                endpoint.host(target).map(|host| picture.interfaces.locate(&host))
            else {
                continue;
            };
            for flow in Flow::all(&group.spec, target.port) {
                flows.entry((flow, interface.security_groups.clone())).or_default().push(label(target, endpoint));
            }
        }
        for ((flow, attached), targets) in flows {
            let groups = attached.iter().filter_map(|id| picture.groups.get(id));
            let mut rules =
                groups.flat_map(|group| group.inbound.iter().map(move |rule| (&group.id, &rule.permission)));
            if let Some((id, rule)) = rules.find(|(_, rule)| flow.passes(&origin, rule)) {
                self.path.push(format!("{flow}: {id} admits {rule}"));
                continue;
            }
            let name = &balancer.spec.name;
            let attached_ids = attached.join(", ");
            let text = format!(
                "{flow} from {name} are blocked: no rule of {attached_ids} admits them to {}",
                some_of(targets)
            );
            let mut finding = Finding::broken(text).fix("add a rule, or have the controller manage backend rules");
            let source =
                origin.groups.last().cloned().map(Source::Group).or(origin.ranges.first().copied().map(Source::Cidr));
            if let (Some(chosen), Some(source)) = (preference.choose(&attached, &picture.groups).group, source) {
                let option = if matches!(source, Source::Group(_)) { "source-group" } else { "cidr" };
                finding = finding.run(format!(
                    "aws ec2 authorize-security-group-ingress --group-id {chosen} --protocol {} --port {} --{option} {source}",
                    flow.protocol, flow.port
                ));
            }
            self.findings.insert(0, finding);
        }
    }
}

fn origin<'a>(group: &TargetGroup, balancer: &'a LoadBalancer, subnets: &[Subnet]) -> Origin<'a> {
    let own =
        subnets.iter().filter(|subnet| balancer.spec.subnets.iter().any(|mapping| mapping.subnet_id == subnet.id));
    let ranges = own.filter_map(|subnet| match group.spec.ip_family {
        IpFamily::Ipv4 => subnet.ipv4.map(IpNet::V4),
        IpFamily::Ipv6 => subnet.ipv6.first().copied().map(IpNet::V6),
    });
    let transparent = balancer.spec.kind != BalancerKind::Application;
    Origin { groups: &balancer.security_groups, ranges: ranges.collect(), transparent }
}
