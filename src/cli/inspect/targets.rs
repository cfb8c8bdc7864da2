//! A binding's target group as it is: each target's health, and the way to it through security groups.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws::{BalancerKind, IpFamily, LoadBalancer, Source, Subnet, TargetGroup, TargetState, TargetType};
use lbc_core::binding::{
    Binding, Endpoint, Endpoints, Health, InterfaceLookup, Interfaces, SecurityGroupPreference, SecurityGroupsById,
    TargetHost, TargetId, some_of,
};
use lbc_core::diagnostic::Code;

use super::path::{Flow, TrafficSource};
use super::{Finding, Inspector, kubectl};
use crate::cli::terminal::Tone;
use crate::reconcile::binding::{BindingPreviews, InterfaceSearch, account_of, find_group, hosts_of};

/// What is read once for any number of bindings.
pub struct AccountSnapshot {
    pub interfaces: Interfaces,
    pub groups: SecurityGroupsById,
    pub subnets: Vec<Subnet>,
    pub balancers: Vec<LoadBalancer>,
    pub target_groups: Vec<TargetGroup>,
}

impl AccountSnapshot {
    fn balancer_of(&self, group: &TargetGroup) -> Option<&LoadBalancer> {
        self.balancers.iter().find(|balancer| group.balancer_arns.contains(&balancer.arn))
    }
}

#[derive(Default)]
pub struct TargetGroupReport {
    pub group: Option<TargetGroup>,
    /// One line for each target that is registered or should be.
    pub targets: Vec<(Tone, String)>,
    /// The rules that let the load balancer through.
    pub path: Vec<String>,
    pub findings: Vec<Finding>,
}

impl Inspector<'_> {
    /// Empty where the binding's pass finds a fault.
    fn endpoints(&self, binding: &Binding) -> Endpoints {
        Endpoints::resolve(binding, self.cluster, &self.session.settings).unwrap_or_default()
    }

    /// Runs the passes of these bindings on the cluster as it is.
    pub async fn preview_present_bindings(
        &self,
        bindings: &[Binding],
        account: &AccountSnapshot,
    ) -> Result<BindingPreviews, Finding> {
        let zones =
            account.target_groups.iter().filter_map(|group| Some((&group.arn, &account.balancer_of(group)?.zones[..])));
        self.preview_bindings(self.cluster.clone(), bindings.iter().map(Binding::key).collect(), zones).await
    }

    pub async fn read_account(&self, bindings: &[Binding]) -> Result<AccountSnapshot, lbc_aws::Error> {
        let aws = &self.aws;
        let vpc = &self.vpc_id;
        let instances = self.cluster.nodes.iter().filter_map(|node| node.instance_id());
        let mut hosts: BTreeSet<_> = instances.map(|id| TargetHost::Instance(id.into())).collect();
        for binding in bindings {
            hosts.extend(hosts_of(&self.endpoints(binding)));
        }
        let (search, groups, subnets, balancers, target_groups) = tokio::try_join!(
            InterfaceSearch::run(aws, vpc, hosts.into_iter().collect(), Vec::new()),
            aws.security_groups(vpc),
            aws.subnets(vpc),
            aws.load_balancers(),
            aws.target_groups(),
        )?;
        let mut interfaces = Interfaces::default();
        search.add_to(&mut interfaces);
        let groups = groups.into_iter().map(|group| (group.id.clone(), group)).collect();
        Ok(AccountSnapshot { interfaces, groups, subnets, balancers, target_groups })
    }

    pub async fn target_group_report(
        &self,
        binding: &Binding,
        previews: &BindingPreviews,
        account: &AccountSnapshot,
    ) -> TargetGroupReport {
        let mut report = TargetGroupReport::default();
        let mut endpoints = self.endpoints(binding);
        let preview = previews.bindings.get(&binding.key());
        if let Some(preview) = preview {
            // The warning is among the preview's.
            endpoints.leave_out_unproven(binding, &preview.unproven);
        }
        let mut diagnostics = preview.map(|preview| preview.diagnostics.clone()).unwrap_or_default();
        let explained = diagnostics.iter().any(|diagnostic| diagnostic.is_error());
        report.findings.extend(self.reported_failures.about(&binding.object).filter(|_| !explained));

        match self.read_group(binding, previews, account).await {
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
                // The targets are another binding's.
                if let Some(taken) = diagnostics.iter().find(|diagnostic| diagnostic.code == Code::TargetGroupTaken) {
                    return TargetGroupReport {
                        group: Some(group),
                        findings: vec![taken.into()],
                        ..TargetGroupReport::default()
                    };
                }
                diagnostics.extend(preview.iter().flat_map(|preview| preview.failed_reads.clone()));
                report.list_targets(&endpoints, &health);
                if !explained {
                    let service = self.cluster.services.get(&binding.meta.namespace, &binding.spec.service_ref.name);
                    let is_external = group.spec.target_type == TargetType::Ip
                        && service.is_some_and(|service| service.asks_for_external_targets());
                    report.judge_health(binding, &group, &endpoints, &health, is_external);
                }
                if let Some(balancer) = account.balancer_of(&group) {
                    let preference = SecurityGroupPreference::new(&self.session.settings);
                    report.trace(&group, balancer, &endpoints, account, &preference);
                }
                report.group = Some(group);
            }
        }
        report.findings.extend(diagnostics.iter().map(Finding::from));
        report
    }

    async fn read_group(
        &self,
        binding: &Binding,
        previews: &BindingPreviews,
        account: &AccountSnapshot,
    ) -> Result<Option<(TargetGroup, Health)>, lbc_aws::Error> {
        let owner = account_of(&self.aws, &binding.spec, &self.session.settings.cluster_name);
        let group = match account.target_groups.iter().find(|group| group.arn == binding.spec.target_group_arn) {
            Some(listed) => Some(listed.clone()),
            None => find_group(&owner, &binding.spec).await?,
        };
        let Some(group) = group else { return Ok(None) };
        let health = match previews.health.get(&group.arn) {
            Some(read) => read.clone(),
            None => Health::new(owner.target_health(&group.arn).await?),
        };
        Ok(Some((group, health)))
    }
}

fn label(target: &TargetId, endpoint: &Endpoint) -> String {
    match endpoint {
        Endpoint::Pod { pod, .. } => format!("pod {} ({target})", pod.meta.name),
        Endpoint::Node(node) => format!("node {} ({target})", node.meta.name),
        Endpoint::External { .. } => format!("external address {target}"),
    }
}

impl TargetGroupReport {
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

    fn judge_health(
        &mut self,
        binding: &Binding,
        group: &TargetGroup,
        endpoints: &Endpoints,
        health: &Health,
        is_external: bool,
    ) {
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
            let finding = Finding::doubtful(text).fix(match is_external {
                true => "check that an EndpointSlice of the Service lists ready addresses, with its port's name",
                false => "check the Service's selector, and that its pods or nodes are ready",
            });
            self.findings.push(if crate::runtime::is_name(service) { finding.run(slices) } else { finding });
        }
        if !unregistered.is_empty() {
            let text = format!("target group {name} lacks {}", some_of(unregistered));
            let fix = "if this lasts, check that the controller runs, and read the binding's events";
            self.findings.push(Finding::doubtful(text).fix(fix).run(kubectl("describe", &binding.object)));
        }
        // The binding's pass warns of such pods and nodes, whose zones the cluster knows.
        let is_unused = |target| health.targets.get(target).filter(|found| found.state == TargetState::Unused);
        let external = endpoints.targets.iter().filter(|(_, endpoint)| endpoint.is_external());
        let unused = external.filter_map(|(target, _)| is_unused(target).map(|found| (target, found)));
        let unused = Vec::from_iter(unused.filter(|(_, found)| !found.lacks_only_traffic()).map(|(target, _)| target));
        if !unused.is_empty() {
            let text = format!("target group {name} sends nothing to {}", some_of(unused));
            self.findings.push(Finding::doubtful(text).fix("give the load balancer a subnet in their zones"));
        }
        if let Some(first) = unhealthy.first() {
            let count = unhealthy.len();
            let all = health.targets.len();
            let why = first.description.as_deref().or(first.reason.as_deref()).unwrap_or_default();
            let text = format!("{count} of {all} targets of {name} fail its health check: {why}");
            let finding = if count == all { Finding::broken(text) } else { Finding::doubtful(text) };
            let fix = match is_external {
                true => {
                    "check that the backends' own security groups and routes admit the load balancer, and compare the \
                     health check's port, path and codes with what they answer"
                }
                false => "compare the health check's port, path and codes with what the pods answer",
            };
            let command = format!("aws elbv2 describe-target-health --target-group-arn {}", group.arn);
            self.findings.push(finding.fix(fix).run(command));
        }
    }

    fn trace(
        &mut self,
        group: &TargetGroup,
        balancer: &LoadBalancer,
        endpoints: &Endpoints,
        account: &AccountSnapshot,
        preference: &SecurityGroupPreference,
    ) {
        let origin = origin(group, balancer, &account.subnets);
        let mut flows = BTreeMap::<_, Vec<String>>::new();
        for (target, endpoint) in &endpoints.targets {
            let Some(InterfaceLookup::Found(interface)) =
                endpoint.host(target).map(|host| account.interfaces.locate(&host))
            else {
                continue;
            };
            for flow in Flow::all(&group.spec, target.port) {
                flows.entry((flow, interface.security_groups.clone())).or_default().push(label(target, endpoint));
            }
        }
        let external: BTreeSet<_> = endpoints.external_addresses().collect();
        if !external.is_empty() {
            let sources = origin.groups.iter().cloned().chain(origin.ranges.iter().map(IpNet::to_string));
            self.path.push(format!(
                "no rule is managed or checked for {}, which must admit the load balancer ({})",
                some_of(external),
                Vec::from_iter(sources).join(", ")
            ));
        }
        for ((flow, attached), targets) in flows {
            let groups = attached.iter().filter_map(|id| account.groups.get(id));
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
            if let (Some(chosen), Some(source)) = (preference.choose(&attached, &account.groups).group, source) {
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

fn origin<'a>(group: &TargetGroup, balancer: &'a LoadBalancer, subnets: &[Subnet]) -> TrafficSource<'a> {
    let own =
        subnets.iter().filter(|subnet| balancer.spec.subnets.iter().any(|mapping| mapping.subnet_id == subnet.id));
    let ranges = own.filter_map(|subnet| match group.spec.ip_family {
        IpFamily::Ipv4 => subnet.ipv4.map(IpNet::V4),
        IpFamily::Ipv6 => subnet.ipv6.first().copied().map(IpNet::V6),
    });
    let transparent = balancer.spec.kind != BalancerKind::Application;
    TrafficSource { groups: &balancer.security_groups, ranges: ranges.collect(), transparent }
}
