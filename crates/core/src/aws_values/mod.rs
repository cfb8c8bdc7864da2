//! Values that the controller passes on to AWS unread: attributes, TLS policies and ARNs.
//!
//! AWS has the last word on them, since it adds to what it takes between releases. So all that is found here is a
//! warning, and holds nothing: [`Code::MalformedValue`] for what can never be right, and [`Code::DoubtfulValue`] for
//! what a later AWS may take.

mod attributes;
mod forms;
mod placeholders;
#[cfg(test)]
mod tests;
mod tls_policies;

use lbc_aws_types::BalancerKind::{Application, Network};
use serde_json::Value;

use crate::annotations::{self, Entry, Family, Key, Pairs, Reader, Scope, alb, nlb};
use crate::diagnostic::{Code, Diagnostic, Field};
use attributes::Holder;
pub use attributes::{is_sticky, logs_without_a_bucket};
pub use placeholders::{FILL_IT_IN, placeholder_in};

/// What speaks against a value.
#[derive(Debug, PartialEq, Eq)]
pub struct Doubt {
    pub code: Code,
    pub message: String,
    pub fix: String,
}

impl Doubt {
    fn malformed(message: String, fix: impl Into<String>) -> Self {
        Self { code: Code::MalformedValue, message, fix: fix.into() }
    }

    fn unknown(message: String, fix: impl Into<String>) -> Self {
        Self { code: Code::DoubtfulValue, message, fix: fix.into() }
    }
}

/// For the commands, which foresee what AWS will say: a malformed value becomes the error that applying it leads to.
pub fn foresee_refusal(diagnostic: Diagnostic) -> Diagnostic {
    match diagnostic.code {
        Code::MalformedValue => Diagnostic { code: Code::InvalidValue, ..diagnostic },
        _ => diagnostic,
    }
}

/// Reports the doubts about an object's annotations. It comes after they are read, and passes over those with an error.
pub fn check_annotations(reader: &Reader, family: Family) {
    let check = AnnotationCheck { reader };
    check.placeholders(family);
    match family {
        Family::Alb => {
            check.attributes(alb::LOAD_BALANCER_ATTRIBUTES, Holder::Balancer, Application);
            check.attributes(alb::LISTENER_ATTRIBUTES, Holder::Listener, Application);
            check.attributes(alb::FRONTEND_NLB_ATTRIBUTES, Holder::Balancer, Network);
            check.list(alb::CERTIFICATE_ARN, forms::arn);
            check.list(alb::SECURITY_GROUP_PREFIX_LISTS, forms::prefix_list);
            check.text(alb::SSL_POLICY, tls_policies::check);
            check.text(alb::WAFV2_ACL_ARN, |text| forms::arn(text).filter(|_| text != "none"));
            check.text(alb::ACM_PCA_ARN, forms::arn);
            check.target_group();
        }
        Family::Backend => check.target_group(),
        Family::Nlb => {
            check.attributes(nlb::ATTRIBUTES, Holder::Balancer, Network);
            check.attributes(nlb::LISTENER_ATTRIBUTES, Holder::Listener, Network);
            check.attributes(nlb::TARGET_GROUP_ATTRIBUTES, Holder::TargetGroup, Network);
            check.attributes(nlb::PORT_TARGET_GROUP_ATTRIBUTES, Holder::TargetGroup, Network);
            check.list(nlb::SSL_CERT, forms::arn);
            check.list(nlb::SECURITY_GROUP_PREFIX_LISTS, forms::prefix_list);
            check.text(nlb::SSL_NEGOTIATION_POLICY, tls_policies::check);
            if reader.peek_for(nlb::ACCESS_LOG_ENABLED, "") == Some(true) {
                check.text(nlb::ACCESS_LOG_S3_BUCKET_NAME, forms::bucket);
            }
            check.text(nlb::HEALTHCHECK_SUCCESS_CODES, forms::status_codes);
        }
        Family::Gateway => {}
    }
}

/// The doubts about a spec of IngressClassParams or of a configuration kind of the Gateway API, or about a part of one
/// that is at `path`. Each comes with its own path.
pub fn check_spec(spec: &Value, path: &str) -> Vec<(String, Doubt)> {
    let mut found = Vec::new();
    walk(spec, "", path, &mut found);
    found
}

/// `name` is that of the nearest field above the value. These kinds use one name for one thing.
fn walk(value: &Value, name: &str, path: &str, found: &mut Vec<(String, Doubt)>) {
    let holder = match name {
        "loadBalancerAttributes" => Some(Holder::Balancer),
        "listenerAttributes" => Some(Holder::Listener),
        "targetGroupAttributes" => Some(Holder::TargetGroup),
        _ => None,
    };
    let doubt = match (value, holder) {
        (Value::Array(items), Some(holder)) => {
            let pair = |item: &Value| ["key", "value"].map(|field| item[field].as_str().unwrap_or_default().to_owned());
            let all: Pairs = items.iter().map(pair).map(|[key, text]| (key, text)).collect();
            for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is_object()) {
                let [key, text] = pair(item);
                let doubt = placeholders::check(&text).or_else(|| attributes::check(&key, &text, &all, holder, None));
                found.extend(doubt.map(|doubt| (format!("{path}[{index}]"), doubt)));
            }
            return;
        }
        (Value::Array(items), None) => {
            return (0..).zip(items).for_each(|(index, item)| walk(item, name, &format!("{path}[{index}]"), found));
        }
        (Value::Object(fields), None) => {
            return fields.iter().for_each(|(name, field)| walk(field, name, &format!("{path}.{name}"), found));
        }
        (Value::String(text), _) if !text.is_empty() => match name {
            "sslPolicy" => placeholders::check(text).or_else(|| tls_policies::check(text)),
            "defaultCertificate" | "certificates" | "certificateArn" => {
                placeholders::check(text).or_else(|| forms::arn(text))
            }
            _ => placeholders::check_field(name, text),
        },
        _ => None,
    };
    found.extend(doubt.map(|doubt| (path.to_owned(), doubt)));
}

struct AnnotationCheck<'a> {
    reader: &'a Reader<'a>,
}

impl AnnotationCheck<'_> {
    fn placeholders(&self, family: Family) {
        let is_read = |entry: &&Entry| family != Family::Backend || entry.scope == Scope::Backend;
        // The controller writes the first, and `$` has a meaning in the second.
        let is_exempt = |key: &str| key == alb::DRY_RUN_PLAN.name() || key.starts_with(alb::TRANSFORMS.name());
        for (key, text, field) in self.reader.stated() {
            let doubt = match text.trim_start().starts_with(['{', '[']) && !text.trim_start().starts_with("{{") {
                true => placeholders::check_json(text),
                false => placeholders::check(text),
            };
            if doubt.is_some() && !is_exempt(key) && annotations::table().filter(is_read).any(|entry| entry.covers(key))
            {
                self.report(field, doubt);
            }
        }
    }

    fn target_group(&self) {
        self.attributes(alb::TARGET_GROUP_ATTRIBUTES, Holder::TargetGroup, Application);
        self.text(alb::HEALTHCHECK_PATH, forms::path);
        self.text(alb::SUCCESS_CODES, forms::status_codes);
    }

    fn attributes(&self, key: Key<Pairs>, holder: Holder, kind: lbc_aws_types::BalancerKind) {
        let suffixes = if key.entry.pattern.ends_with('>') { self.reader.suffixes(key).collect() } else { vec![""] };
        for suffix in suffixes {
            let pairs = self.reader.peek_for(key, suffix).unwrap_or_default();
            let filled = pairs.iter().filter(|(name, text)| placeholder_in(name).or(placeholder_in(text)).is_none());
            let doubts = filled.filter_map(|(name, text)| attributes::check(name, text, &pairs, holder, Some(kind)));
            self.report(self.reader.field(key, suffix), doubts);
        }
    }

    fn list(&self, key: Key<Vec<String>>, check: fn(&str) -> Option<Doubt>) {
        self.each(key, self.reader.peek_for(key, "").unwrap_or_default(), check);
    }

    fn text(&self, key: Key<String>, check: fn(&str) -> Option<Doubt>) {
        self.each(key, Vec::from_iter(self.reader.peek_for(key, "")), check);
    }

    /// Charts render an empty value for an option that is off.
    fn each<T>(&self, key: Key<T>, texts: Vec<String>, check: fn(&str) -> Option<Doubt>) {
        let filled = texts.iter().filter(|text| !text.is_empty() && placeholder_in(text).is_none());
        self.report(self.reader.field(key, ""), filled.filter_map(|text| check(text)));
    }

    fn report(&self, field: Field, doubts: impl IntoIterator<Item = Doubt>) {
        for Doubt { code, message, fix } in doubts.into_iter().take(annotations::MOST_ADVISED) {
            if !self.reader.has_error_at(&field) {
                self.reader.report_at(code, field.clone(), message, fix);
            }
        }
    }
}
