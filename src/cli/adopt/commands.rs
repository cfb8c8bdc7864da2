//! The AWS CLI commands that tag a load balancer for a stack.

use lbc_aws::Tags;
use lbc_core::model::StackId;
use serde_json::{Value, json};

/// The change from one owner's tags to another's.
pub struct Retagging {
    added: Tags,
    removed: Vec<String>,
    /// The other cluster's stack tag must not be read as one of this cluster's meanwhile.
    removes_first: bool,
}

impl Retagging {
    /// `wanted` are the new owner's tracking tags.
    pub fn new(live: &Tags, wanted: &Tags) -> Self {
        let removed = live.keys().filter(|key| StackId::is_tracking_tag(key) && !wanted.contains_key(*key));
        let mut added = wanted.clone();
        added.retain(|key, value| live.get(key) != Some(value));
        let removes_first = StackId::cluster_of(live) != StackId::cluster_of(wanted);
        Self { added, removed: removed.cloned().collect(), removes_first }
    }

    pub fn applied_to(&self, live: &Tags) -> Tags {
        let kept = live.iter().filter(|(key, _)| !self.removed.contains(key));
        kept.chain(&self.added).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// In the order to run them.
    pub fn commands(&self, arn: &str, region: &str) -> Vec<String> {
        let command = |verb, option, values: Vec<String>| {
            let words = ["aws", "elbv2", verb, "--region", region, "--resource-arns", arn, option];
            let words = words.into_iter().chain(values.iter().map(String::as_str));
            (!values.is_empty()).then(|| words.map(for_the_shell).collect::<Vec<_>>().join(" "))
        };
        let mut commands = [
            command("add-tags", "--tags", self.tag_arguments()),
            command("remove-tags", "--tag-keys", self.removed.clone()),
        ];
        if self.removes_first {
            commands.reverse();
        }
        commands.into_iter().flatten().collect()
    }

    /// In the CLI's shorthand, unless a value has a character that means something there.
    fn tag_arguments(&self) -> Vec<String> {
        if self.added.values().all(|value| is_plain(value, "-_./:")) {
            return self.added.iter().map(|(key, value)| format!("Key={key},Value={value}")).collect();
        }
        vec![Value::from_iter(self.added.iter().map(|(key, value)| json!({"Key": key, "Value": value}))).to_string()]
    }
}

fn is_plain(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

pub fn for_the_shell(word: &str) -> String {
    if is_plain(word, "-_./:=,") { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use lbc_core::model::StackKind;

    use super::*;

    fn commands(from: &str, to: &str) -> Vec<String> {
        let live = StackId::of_group("shop").tracking_tags(from, "LoadBalancer");
        let wanted = StackId::of_object(StackKind::AlbGateway, "a", "b").tracking_tags(to, "LoadBalancer");
        let retagging = Retagging::new(&live, &wanted);
        assert_eq!(retagging.applied_to(&live), wanted);
        retagging.commands("arn:x", "r")
    }

    #[test]
    fn no_third_stack_owns_the_load_balancer_between_the_commands() {
        assert!(commands("prod", "prod")[0].starts_with("aws elbv2 add-tags"));
        assert!(commands("old", "prod")[0].starts_with("aws elbv2 remove-tags"));
    }

    #[test]
    fn a_name_stays_one_value_for_the_shell_and_the_cli() {
        let command = commands("old", "it's, $HOME").remove(1);
        assert!(command.contains(r#"--tags '[{"Key":"elbv2.k8s.aws/cluster","Value":"it'\''s, $HOME"}"#), "{command}");
    }
}
