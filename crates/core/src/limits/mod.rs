//! The table of AWS's limits on lengths and counts that no quota lifts. `docs/reference/limits.md` is generated from it.
//!
//! The front ends check them while they parse. That also bounds what comparing rules and looking up names can cost.

mod checks;
#[cfg(test)]
mod reference;
mod splitting;

pub use checks::{
    check_action, check_auth, check_conditions, check_conditions_to_split, check_patterns, check_transforms,
    value_count,
};
pub use splitting::{fits_one_rule, split};

/// How many load balancers one Ingress group can have: AWS's default quota of ALBs in a region.
pub const SHARDS: u8 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub most: usize,
    /// What is counted, in the plural.
    unit: &'static str,
    /// What has them.
    subject: &'static str,
    fix: &'static str,
    set_by: &'static str,
}

macro_rules! limits {
    ($($name:ident: $most:literal $unit:literal in $subject:literal, $fix:literal;)+) => {
        $(pub const $name: Limit = Limit { most: $most, unit: $unit, subject: $subject, fix: $fix, set_by: "AWS" };)+

        #[cfg(test)]
        const TABLE: &[Limit] = &[$($name),+];
    };
}

limits! {
    VALUES_PER_RULE: 5 "condition values" in "a rule", "split the rule; its host counts as one value, and a path prefix as two";
    METHOD_CONDITIONS: 1 "method conditions" in "a rule", "merge them";
    SOURCE_CONDITIONS: 1 "source-ip conditions" in "a rule", "merge them";
    CONDITION_VALUE: 128 "characters" in "a host, a path or another value of a condition", "shorten it; a path prefix also has to fit with `/*` at its end";
    HEADER_NAME: 40 "characters" in "the name of a header in a condition", "shorten it";
    METHOD: 40 "characters" in "a method in a condition", "shorten it";
    REWRITES_OF_A_KIND: 1 "rewrites of one kind" in "a rule", "keep one for the host, and one for the URL";
    REWRITE: 1024 "characters" in "the expression or the replacement of a rewrite", "shorten it";
    GROUPS_PER_ACTION: 5 "target groups" in "an ALB's forward action", "forward to fewer backends";
    REDIRECT_PART: 128 "characters" in "the host, the path or the query of a redirect", "shorten it";
    RESPONSE_BODY: 1024 "characters" in "the body of a fixed response", "shorten it, or serve it from a backend";
    LOGIN_PARAMETERS: 10 "extra parameters" in "an OIDC or Cognito login", "send fewer";
    JWT_URL: 256 "characters" in "the issuer or the JWKS endpoint of a JWT validation", "shorten it";
    JWT_CLAIMS: 10 "additional claims" in "a JWT validation", "check fewer";
    CLAIM_VALUES: 10 "values" in "a JWT claim", "list fewer";
    CLAIM_VALUE: 256 "characters" in "a value of a JWT claim", "shorten it";
    HEALTH_CHECK_PATH: 1024 "characters" in "the path of a health check", "shorten it";
    NAME: 32 "characters" in "the name of a load balancer or a target group", "shorten it";
    SECURITY_GROUPS: 16 "entries" in "a list of security groups", "list fewer; the default quota is 5";
    NLB_LISTENERS: 50 "listeners" in "an NLB", "use fewer ports, or another `aws-lbc/group`";
    TAGS: 50 "tags" in "a resource", "set fewer; `--default-tags` and the controller's own three count too";
    TAG_KEY: 128 "characters" in "the key of a tag", "shorten it";
    TAG_VALUE: 256 "characters" in "the value of a tag", "shorten it";
    ROLE_ARN: 2048 "characters" in "the ARN of a role to assume", "write the role's ARN alone";
    EXTERNAL_ID: 1224 "characters" in "the external ID for a role", "shorten it, here and in the role's trust policy";
}

pub const SPLIT_RULES: Limit = Limit {
    most: 100,
    unit: "rules",
    subject: "a path that `aws-lbc/pack` splits",
    fix: "list fewer values in its conditions",
    set_by: "the controller",
};

/// Ports multiply an object's rules, so a small manifest could otherwise take all of the controller's memory.
pub const RULES_PER_OBJECT: Limit = Limit {
    most: 10_000,
    unit: "rules on all its ports together",
    subject: "an Ingress or a route",
    fix: "use fewer ports, hosts or paths",
    set_by: "the controller",
};

/// More of something than its limit allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Excess {
    limit: Limit,
    amount: usize,
}

impl Limit {
    pub fn check_count(self, amount: usize) -> Result<(), Excess> {
        if amount <= self.most { Ok(()) } else { Err(Excess { limit: self, amount }) }
    }

    pub fn check_length(self, text: &str) -> Result<(), Excess> {
        self.check_count(text.chars().count())
    }

    pub fn check_lengths<'a>(self, texts: impl IntoIterator<Item = &'a String>) -> Result<(), Excess> {
        texts.into_iter().try_for_each(|text| self.check_length(text))
    }
}

impl Excess {
    /// It does not quote the value, which in a header's condition may be a secret.
    pub fn message(self) -> String {
        let Limit { most, unit, subject, set_by, .. } = self.limit;
        format!("{subject} has {} {unit}, where {set_by} allows {most}", self.amount)
    }

    pub fn fix(self) -> String {
        self.limit.fix.replace('`', "")
    }
}
