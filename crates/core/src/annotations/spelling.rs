//! Keys that look like ours and are not, or stand on the wrong kind of object.

use super::{Entry, Scope, ValueError, table};

/// The role in which an object's annotations are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// An Ingress.
    Alb,
    /// A Service behind an Ingress.
    Backend,
    /// A Service that gets an NLB.
    Nlb,
    /// A Gateway or a route.
    Gateway,
}

const ALB_PREFIX: &str = "alb.ingress.kubernetes.io/";
const NLB_PREFIX: &str = "service.beta.kubernetes.io/aws-";
const OWN_PREFIX: &str = "aws-lbc/";
/// Kubernetes allows no longer key, and comparing spellings takes quadratic time.
const LONGEST: usize = 317;
/// How many of an object's keys are compared with all that they might stand for.
pub const MOST_ADVISED: usize = 20;

/// The candidate that `text` is probably a slip for.
pub fn nearest<'a>(text: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text = Some(text).filter(|text| text.len() <= LONGEST)?.to_ascii_lowercase();
    let tolerance = |candidate: &str| (candidate.len() / 4).min(4);
    // The distance is at least the difference in length, which is far cheaper to tell.
    let close = candidates.into_iter().filter(|one| one.len().abs_diff(text.len()) <= tolerance(one));
    let scored = close.map(|one| (strsim::osa_distance(&text, &one.to_ascii_lowercase()), one));
    scored.filter(|(distance, one)| *distance <= tolerance(one)).min().map(|(_, one)| one)
}

/// Why a key does nothing on an object.
pub(super) enum IdleKey {
    Misplaced(ValueError),
    /// Its prefix is ours, or close to it.
    Unknown,
}

/// This is cheap. Finding out what an unknown key was meant to be is not.
pub(super) fn judge(key: &str, family: Family) -> Option<IdleKey> {
    let (prefix, _) = key.split_once('/')?;
    if !["alb", "ingress", "service", "aws"].iter().any(|word| prefix.contains(word)) {
        return None;
    }
    if let Some(entry) = entry_for(key) {
        return misplaced(entry, family).map(IdleKey::Misplaced);
    }
    // `ingress.kubernetes.io` and `nginx.ingress.kubernetes.io` are close, and are other controllers'.
    let is_similar = || {
        let Some(meant) = nearest(prefix, [home_domain(family), "aws-lbc"]) else { return false };
        prefix.get(..1) == home(family).get(..1) || strsim::osa_distance(prefix, meant) == 1
    };
    (is_claimed(key, family) || prefix.starts_with("alb.") || is_similar()).then_some(IdleKey::Unknown)
}

fn entry_for(key: &str) -> Option<&'static Entry> {
    table().find(|entry| entry.covers(key))
}

/// The restricting key that a misspelt or misplaced one stands for.
pub(super) fn restriction_behind(key: &str, family: Family) -> Option<(String, &'static Entry)> {
    let meant = match judge(key, family)? {
        IdleKey::Misplaced(_) => key.to_owned(),
        IdleKey::Unknown => {
            // No key may be passed over here, so the few restricting entries rule most of them out first.
            likely(key.split_once('/')?.1, known_to(family).filter(|entry| entry.restricts))?;
            meant_by(key, family)?
        }
    };
    entry_for(&meant).filter(|entry| entry.restricts).map(|entry| (meant, entry))
}

pub(super) fn is_unknown_key_of_ours(key: &str, family: Family) -> bool {
    is_claimed(key, family) && entry_for(key).is_none()
}

fn is_claimed(key: &str, family: Family) -> bool {
    key.starts_with(home(family)) || key.starts_with(OWN_PREFIX)
}

fn misplaced(entry: &Entry, family: Family) -> Option<ValueError> {
    let (message, fix) = match (entry.scope, family) {
        (Scope::Legacy, Family::Nlb) => ("only the legacy cloud provider reads this annotation", entry.meaning),
        (Scope::Service | Scope::Legacy, Family::Alb) => {
            ("this annotation is for Services", "remove it, or use its alb.ingress.kubernetes.io counterpart")
        }
        (Scope::Ingress | Scope::Group | Scope::Port | Scope::Merged, Family::Backend | Family::Nlb) => {
            ("this annotation is not read from a Service", "move it to the Ingress, or remove it")
        }
        (Scope::Endpoints, Family::Alb | Family::Gateway) => {
            ("this annotation is for Services", "move it to the backend Service")
        }
        (Scope::Namespace, _) => ("this annotation is for namespaces", "move it to the Namespace"),
        (Scope::Binding, _) => ("this annotation is for TargetGroupBindings", "move it to the binding"),
        (Scope::Pod, Family::Alb | Family::Nlb | Family::Gateway) => {
            ("this annotation is for pods", "move it to the pod template or to the namespace")
        }
        (scope, Family::Gateway) if scope != Scope::Owner => (
            "this annotation is not read from a Gateway or a route",
            "remove it, and put the setting into one of the configuration kinds of gateway.k8s.aws",
        ),
        _ => return None,
    };
    Some(ValueError::new(format!("{message}, so it has no effect"), fix))
}

fn home(family: Family) -> &'static str {
    if family == Family::Nlb { NLB_PREFIX } else { ALB_PREFIX }
}

fn home_domain(family: Family) -> &'static str {
    home(family).split('/').next().unwrap_or_default()
}

/// The advice on an unknown key; `None` if it may well be somebody else's.
pub(super) fn misspelt(key: &str, family: Family) -> Option<ValueError> {
    let fix = match meant_by(key, family) {
        Some(meant) => format!("write {meant}"),
        None if is_claimed(key, family) => "remove it, or find the right key in docs/reference/annotations.md".into(),
        None => return None,
    };
    Some(ValueError::new("this is not a known annotation, so it has no effect", fix))
}

pub(super) fn meant_by(key: &str, family: Family) -> Option<String> {
    likely(key.split_once('/')?.1, known_to(family))
}

fn known_to(family: Family) -> impl Iterator<Item = &'static Entry> + Clone {
    let domain = home_domain(family);
    table().filter(move |entry| entry.pattern.starts_with(domain) || entry.pattern.starts_with(OWN_PREFIX))
}

/// The whole key that `name`, a key without its prefix, was probably meant to be.
fn likely(name: &str, known: impl Iterator<Item = &'static Entry> + Clone) -> Option<String> {
    // What all Service keys share says nothing about which one is meant.
    let core = |name: &'_ str| name.strip_prefix("aws-load-balancer-").unwrap_or(name).to_owned();
    let name_of = |entry: &Entry| core(entry.stem().rsplit('/').next().unwrap_or_default().trim_end_matches('.'));
    let closest = |written: &str, with_suffix: bool| {
        let entries: Vec<_> = known.clone().filter(|entry| entry.pattern.ends_with('>') == with_suffix).collect();
        let names: Vec<String> = entries.iter().map(|entry| name_of(entry)).collect();
        let written = core(written);
        let names = || names.iter().map(String::as_str);
        let longer = || names().find(|one| written.len() > 6 && (one.starts_with(&written) || one.ends_with(&written)));
        let meant = nearest(&written, names()).or_else(longer)?;
        entries.into_iter().find(|entry| name_of(entry) == meant)
    };
    let suffixed = || match name.split_once('.') {
        Some((stem, suffix)) => closest(stem, true).map(|entry| format!("{}{}", entry.stem(), suffix.escape_debug())),
        None => closest(name, true).map(|entry| entry.pattern.to_owned()),
    };
    closest(name, false).map(|entry| entry.pattern.to_owned()).or_else(suffixed)
}
