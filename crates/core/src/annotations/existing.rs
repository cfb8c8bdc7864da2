//! The name or ARN of a load balancer that somebody else owns.

use super::grammar::{Grammar, ValueError, quote};
use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExistingBalancer {
    pub name: String,
    /// If it is given by that.
    pub arn: Option<String>,
}

pub(super) struct NameOrArn;

impl Grammar for NameOrArn {
    type Value = ExistingBalancer;

    fn read(&self, text: &str) -> Result<ExistingBalancer, ValueError> {
        let text = text.trim();
        let arn = text.starts_with("arn:").then(|| text.to_owned());
        let name = if arn.is_some() { name_in(text) } else { Some(text) };
        let name = name.filter(|name| is_name(name)).ok_or_else(|| {
            let message = format!("{} is neither the name nor the ARN of an ALB or NLB", quote(text));
            ValueError::new(message, "write what aws elbv2 describe-load-balancers shows as its name or its ARN")
        })?;
        Ok(ExistingBalancer { name: name.into(), arn })
    }

    fn describe(&self) -> String {
        "name or ARN".into()
    }
}

fn name_in(arn: &str) -> Option<&str> {
    match arn.split_once(":loadbalancer/")?.1.split('/').collect::<Vec<_>>()[..] {
        ["app" | "net", name, _] => Some(name),
        _ => None,
    }
}

fn is_name(text: &str) -> bool {
    (1..=limits::NAME.most).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && text.trim_matches('-') == text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_and_its_arn_name_the_same_load_balancer() {
        let arn = "arn:aws:elasticloadbalancing:us-west-2:111122223333:loadbalancer/app/Edge-1/50dc6c495c0c9188";
        for text in ["Edge-1", " Edge-1\r\n", arn] {
            assert_eq!(NameOrArn.read(text).unwrap().name, "Edge-1");
        }
        let of_a_listener = arn.replace(":loadbalancer/", ":listener/");
        for text in ["", "-a", "a b", "edge-1.us-west-2.elb.amazonaws.com", &"a".repeat(33), &of_a_listener] {
            assert!(NameOrArn.read(text).is_err(), "{text:?}");
        }
    }
}
