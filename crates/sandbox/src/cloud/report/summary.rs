//! The account as an indented outline.

use serde_json::Value;

use super::{leftovers, with_names};
use crate::cloud::elb::{Listener, LoadBalancer, TargetGroup, config_member, forwarded_groups};
use crate::cloud::params::Members;
use crate::cloud::seed::DEFAULT_SECURITY_GROUP;
use crate::cloud::state::View;

pub fn summary(view: &View) -> String {
    let account = view.account;
    let all = leftovers(account);
    if all.is_empty() {
        return "No load balancers, target groups or added security groups.\n".into();
    }
    let security_groups =
        account.security_groups.iter().filter(|(id, _)| *id != DEFAULT_SECURITY_GROUP).map(|(_, group)| {
            [format!("security group {}", group.name)]
                .into_iter()
                .chain(group.ingress.iter().map(|rule| format!("  {rule}")))
                .collect()
        });
    let others = all
        .into_iter()
        .filter(|line| line.starts_with("certificate") || line.starts_with("accelerator") || line.contains(" record "));
    let mut blocks: Vec<Vec<String>> = account.load_balancers.values().map(load_balancer).collect();
    blocks.extend(account.target_groups.values().map(|group| target_group(view, group)));
    blocks.extend(security_groups.chain([others.collect()]));
    blocks.iter().flatten().map(|line| with_names(account, line) + "\n").collect()
}

fn load_balancer(balancer: &LoadBalancer) -> Vec<String> {
    let [kind, scheme, dns_name] = ["Type", "Scheme", "DNSName"].map(|member| balancer.description.text(member));
    let mut lines = vec![format!("{kind} load balancer {} ({scheme})", balancer.name()), format!("  {dns_name}")];
    let mut listeners: Vec<&Listener> = balancer.listeners.values().collect();
    listeners.sort_by_key(|listener| listener.description.int("Port"));
    for listener in listeners {
        lines.push(format!("  listener {}:{}", listener.protocol(), listener.description["Port"]));
        for (priority, rule) in &listener.rules {
            let conditions: Vec<String> = rule.list("Conditions").iter().map(condition).collect();
            lines.push(format!("    {priority:>7}  {} -> {}", conditions.join(" and "), actions(rule.list("Actions"))));
        }
        lines.push(format!("    default  -> {}", actions(listener.description.list("DefaultActions"))));
    }
    lines
}

fn condition(condition: &Value) -> String {
    let field = condition.text("Field");
    let config = &condition[config_member(field)];
    let values = config.list("Values").iter().chain(config.list("RegexValues"));
    let values = values.map(|value| {
        value.as_str().map_or_else(|| format!("{}={}", value.text("Key"), value.text("Value")), Into::into)
    });
    format!("{} {}", config.given("HttpHeaderName").unwrap_or(field), values.collect::<Vec<String>>().join(" | "))
}

fn actions(actions: &[Value]) -> String {
    let action = |action: &Value| match (action.text("Type"), action.given("TargetGroupArn")) {
        ("forward", Some(arn)) => arn.to_owned(),
        ("forward", None) => forwarded_groups(action)
            .map(|(arn, weight)| format!("{arn} (weight {weight})"))
            .collect::<Vec<_>>()
            .join(", "),
        (kind, _) => format!("{kind} {}", action[config_member(kind)].text("StatusCode")).trim_end().to_owned(),
    };
    actions.iter().map(action).collect::<Vec<_>>().join(" then ")
}

fn target_group(view: &View, group: &TargetGroup) -> Vec<String> {
    let heading = format!("target group {} ({}, {} targets)", group.name(), group.protocol(), group.target_type());
    let shown = group.targets.iter().filter(|(_, target)| target.draining_until.is_none_or(|until| view.at < until));
    let targets = shown.map(|(key @ (id, port), _)| format!("  {id} port {port}: {}", view.health(group, key).state()));
    [heading].into_iter().chain(targets).collect()
}
