//! Rules that somebody else has added to a load balancer, and that come before a member's.

use lbc_aws::{Action, Actions, Condition, Rule};
use lbc_core::diagnostic::ObjectRef;
use lbc_core::model::matching::{covers, overlaps};
use lbc_core::plan::{ObservedListener, describe_actions, describe_conditions};

use super::{Evidence, Finding};
use crate::reconcile::stack::StackPreview;

/// How much of a route's requests an earlier rule takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    /// That depends on more than their URLs, or on a regular expression.
    Possible,
    Some,
    All,
}

pub fn findings(
    preview: &StackPreview,
    wanted: impl Fn(&ObjectRef) -> bool,
    matters: &dyn Fn(Evidence) -> bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for live in preview.observed.listeners() {
        for rule in live.rules.iter().filter(|rule| preview.added_rules.contains(&rule.arn)) {
            for member in preview.stack.members.iter().filter(|member| wanted(member)) {
                let losses =
                    routes_after(preview, live, rule, member).filter_map(|later| loss(&rule.spec.conditions, later));
                let found = losses.max().map(|loss| finding(live, rule, loss).about(member));
                findings.extend(found.map(|found| found.a_note_unless(matters(Evidence::AddedRule(rule)))));
            }
        }
    }
    findings
}

/// The conditions of the member's routes that come later, and that do more than answer 404.
fn routes_after<'a>(
    preview: &'a StackPreview,
    live: &'a ObservedListener,
    added: &'a Rule,
    member: &'a ObjectRef,
) -> impl Iterator<Item = &'a [Condition]> {
    let rules = live.rules.iter().filter(|rule| rule.priority > added.priority);
    let routes = rules.map(|rule| (&rule.arn, &rule.spec.actions));
    let routes = routes.chain([(&live.listener.arn, &live.listener.spec.default_actions)]);
    let owners =
        routes.filter(|(_, actions)| !answers_404(actions)).filter_map(|(arn, _)| preview.route_owners.get(arn));
    owners.flatten().filter(move |(owner, _)| owner == member).map(|(_, conditions)| &conditions[..])
}

pub fn answers_404(actions: &Actions) -> bool {
    matches!(&actions.answer, Action::Fixed(fixed) if fixed.status == "404")
}

fn loss(earlier: &[Condition], later: &[Condition]) -> Option<Loss> {
    let is_plain = |condition: &Condition| matches!(condition, Condition::Host(patterns) | Condition::Path(patterns) if patterns.regexes.is_empty());
    if covers(earlier, later) {
        return Some(Loss::All);
    }
    overlaps(earlier, later)
        .then(|| if earlier.iter().chain(later).all(is_plain) { Loss::Some } else { Loss::Possible })
}

fn finding(live: &ObservedListener, rule: &Rule, loss: Loss) -> Finding {
    let text = |effect| {
        format!(
            "rule {} on port {} is in no manifest, comes first and {effect} ({} -> {})",
            rule.priority,
            live.listener.spec.port,
            describe_conditions(&rule.spec.conditions),
            describe_actions(&rule.spec.actions)
        )
    };
    let finding = match loss {
        Loss::Possible => Finding::doubtful(text("may take some of its requests")),
        Loss::Some => Finding::broken(text("takes some of its requests")),
        Loss::All => Finding::broken(text("takes its requests")),
    };
    finding
        .code("foreign-rule")
        .fix("no manifest has this rule: ask whoever made it, then delete it or add it to a manifest")
        .run(format!("aws elbv2 delete-rule --rule-arn {}", rule.arn))
}

#[cfg(test)]
mod tests {
    use lbc_aws::Patterns;

    use super::*;

    #[test]
    fn a_loss_is_certain_only_where_hosts_and_paths_decide() {
        let host = |name| Condition::Host(Patterns::plain([name]));
        let path = |pattern| Condition::Path(Patterns::plain([pattern]));
        let own = [host("pay.example.com"), path("/api/*")];
        assert_eq!(loss(&[host("*.example.com")], &own), Some(Loss::All));
        assert_eq!(loss(&[path("/api/login")], &own), Some(Loss::Some));
        assert_eq!(loss(&[Condition::SourceIp(vec!["192.0.2.0/24".into()])], &own), Some(Loss::Possible));
        assert_eq!(loss(&[host("blog.example.com")], &own), None);
    }
}
