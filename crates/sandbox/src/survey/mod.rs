//! Asks an account what no document settles, and sets its answers beside those that the sandbox gives.

mod fixtures;
mod questions;

use std::fmt;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use fixtures::Fixtures;
use questions::{QUESTIONS, Question};

/// An AWS account. Services, operations and parameters have the names of the API reference.
pub trait Account {
    /// An error that AWS answered with is a [`Refusal`].
    fn call(&self, service: &str, operation: &str, params: Value) -> Result<Value>;

    /// Tries until the attempt succeeds, or time runs out.
    fn wait(&self, what: &str, attempt: &mut dyn FnMut() -> Result<()>) -> Result<()>;
}

/// AWS's error code. Its message is left out, because that may name the account.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

pub struct Survey<'a> {
    pub account: &'a dyn Account,
    /// The names of all that it creates start with this, which may have 20 characters.
    pub prefix: String,
    pub vpc: String,
    /// In two zones or more.
    pub subnets: Vec<String>,
    /// An address in one of those zones, for the load balancers to check.
    pub target: String,
}

/// Prints as a table in Markdown, which names nothing of the account.
pub struct Findings(Vec<(&'static Question, String)>);

impl Survey<'_> {
    /// Whatever the result, [`Self::clean_up`] has to follow.
    pub fn run(&self) -> Result<Findings> {
        let fixtures = Fixtures::create(self)?;
        let ask = |question: &'static Question| match (question.ask)(&fixtures) {
            Ok(answer) => (question, answer),
            Err(error) => {
                eprintln!("{} {error:#}", question.text);
                let code = error.downcast_ref::<Refusal>().map(|refusal| format!(" ({refusal})"));
                (question, format!("not found out{}", code.unwrap_or_default()))
            }
        };
        Ok(Findings(QUESTIONS.iter().map(ask).collect()))
    }

    /// Goes by the names, so that it also finds what an interrupted call has created.
    pub fn clean_up(&self) -> Result<()> {
        self.account.wait("the survey's resources to go", &mut || {
            let in_vpc = json!({"Filters": [{"Name": "vpc-id", "Values": [self.vpc]}]});
            let deleted = self.delete_all("elbv2", "LoadBalancer", json!({}), "LoadBalancerName", "LoadBalancerArn")?
                + self.delete_all("ec2", "SecurityGroup", in_vpc, "GroupName", "GroupId")?
                + self.delete_all("elbv2", "TargetGroup", json!({}), "TargetGroupName", "TargetGroupArn")?;
            if deleted > 0 {
                bail!("{deleted} of them were still listed");
            }
            Ok(())
        })
    }

    /// Returns how many there were. `name` and `id` are members of a resource's description.
    fn delete_all(&self, service: &str, kind: &str, filters: Value, name: &str, id: &str) -> Result<usize> {
        let listing = self.account.call(service, &format!("Describe{kind}s"), filters)?;
        let is_own = |resource: &&Value| text(&resource[name]).starts_with(&self.prefix);
        let own = Vec::from_iter(items(&listing[format!("{kind}s")]).iter().filter(is_own));
        for resource in &own {
            self.account.call(service, &format!("Delete{kind}"), json!({id: resource[id]}))?;
        }
        Ok(own.len())
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Question | The sandbox | This account | Same |\n|---|---|---|---|")?;
        for (Question { text, in_sandbox, .. }, answer) in &self.0 {
            let same = if in_sandbox == answer { "yes" } else { "**no**" };
            writeln!(f, "| {text} | {in_sandbox} | {answer} | {same} |")?;
        }
        Ok(())
    }
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cloud::{ACCOUNT, Cloud, PRIVATE_SUBNETS, VPC};
    use crate::wait::{PATIENCE, until};

    /// The sandbox's account, which denies one operation.
    struct Denying<'a>(&'a Cloud, &'a str);

    impl Account for Denying<'_> {
        fn call(&self, service: &str, operation: &str, params: Value) -> Result<Value> {
            if operation == self.1 {
                return Err(anyhow::Error::new(Refusal("AccessDenied".into())).context(format!("in {ACCOUNT}")));
            }
            Ok(self.0.call(service, operation, params).map_err(|error| Refusal(error.code))?)
        }

        fn wait(&self, what: &str, attempt: &mut dyn FnMut() -> Result<()>) -> Result<()> {
            until(what, PATIENCE, attempt)
        }
    }

    /// The table, after checking that nothing is left and nothing else is gone.
    fn surveyed(denied: &str) -> Result<String> {
        let cloud = Cloud::start()?;
        let target = cloud.add_instance(0).ip.to_string();
        cloud.call("elbv2", "CreateLoadBalancer", json!({"Name": "other", "Subnets": PRIVATE_SUBNETS}))?;
        let before = cloud.snapshot();
        let subnets = PRIVATE_SUBNETS.map(String::from).into();
        let survey =
            Survey { account: &Denying(&cloud, denied), prefix: "ask-".into(), vpc: VPC.into(), subnets, target };
        let findings = survey.run();
        survey.clean_up().unwrap();
        assert_eq!(cloud.snapshot(), before);
        Ok(findings?.to_string())
    }

    #[test]
    fn the_sandbox_gives_the_answers_that_the_table_says() {
        let table = surveyed("").unwrap();
        assert_eq!(table.matches("| yes |\n").count(), QUESTIONS.len(), "{table}");
    }

    #[test]
    fn a_denial_is_no_answer_and_leaves_nothing_behind() {
        let table = surveyed("CreateRule").unwrap();
        assert!(table.contains("| not found out (AccessDenied) | **no** |") && !table.contains(ACCOUNT), "{table}");
        assert!(!table.contains("| AccessDenied |"), "{table}");
        assert!(surveyed("CreateListener").is_err());
    }
}
