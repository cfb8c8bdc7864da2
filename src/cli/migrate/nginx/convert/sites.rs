//! The rules of each name. nginx never lets a request fall through to another server, and an ALB does, so a name that
//! lies below a wider one ends in a rule that takes the rest.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::{Condition, Patterns, Redirect};
use lbc_core::limits;
use lbc_core::model::matching;
use serde::Serialize;

use super::certificates::{self, Certificate};
use super::redirects;
use super::rules::{Effect, Listener, Rule};
use crate::cli::migrate::nginx::audit::Audit;
use crate::cli::migrate::nginx::findings::{BehindAlb, Obstacle};
use crate::cli::migrate::nginx::model::{CATCH_ALL, NameKind, ServerName};
use crate::cli::migrate::nginx::proxy::Proxy;

/// What becomes of a host.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    Converted,
    /// The ALB forwards all its requests to nginx.
    Proxied,
    /// The ALB forwards none.
    LeftOut,
}

pub struct Site {
    /// A host pattern, or [`CATCH_ALL`].
    pub name: String,
    /// That of the server which answers for it.
    pub host: String,
    /// The sites of one tier share no requests. A lower tier has its rules first.
    pub tier: usize,
    /// The source that the rules without one belong to.
    pub owner: usize,
    /// `None` if it is not served over HTTPS.
    pub certificate: Option<Certificate>,
    pub http: Vec<Rule>,
    pub https: Vec<Rule>,
}

pub struct Converter<'a> {
    pub audit: &'a Audit,
    /// By host.
    pub fates: &'a BTreeMap<String, Fate>,
    /// The names for which an ALB can have no rule.
    pub omitted: &'a BTreeSet<String>,
    pub proxy: Option<&'a Proxy>,
    /// The certificates of nginx's own load balancer, which count for every name.
    pub entrance_arns: Option<&'a str>,
    /// Those for the names that have none.
    pub default_arns: Option<&'a str>,
    pub has_default_certificate: bool,
    pub imports_certificates: bool,
}

/// Whether a host condition can state it.
pub fn is_alb_host(name: &str) -> bool {
    let rest = name.strip_prefix("*.").unwrap_or(name);
    let ends_in_letters =
        |(_, last): (&str, &str)| !last.is_empty() && last.chars().all(|one| one.is_ascii_alphabetic());
    rest.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '.'))
        && !rest.starts_with('.')
        && name.rsplit_once('.').is_some_and(ends_in_letters)
        && name.len() <= limits::CONDITION_VALUE.most
}

/// Whether a request may be for both names. An alias that is a regular expression may stand for anything.
pub fn overlap(one: &str, other: &str) -> bool {
    let is_boundless = |name: &str| name == CATCH_ALL || name.starts_with(['~', '.']) || name.contains(' ');
    let condition = |name| [Condition::Host(Patterns::plain([name]))];
    is_boundless(one) || is_boundless(other) || matching::overlaps(&condition(one), &condition(other))
}

impl Converter<'_> {
    /// In the order of their rules. An error has the hosts that turned out to be blocked.
    pub fn sites(&self) -> Result<Vec<Site>, Vec<(String, Obstacle)>> {
        let (mut sites, mut errors) = (Vec::<Site>::new(), Vec::new());
        for (tier, name, owner) in self.names().into_iter().rev() {
            match self.site(&name, tier, owner) {
                Ok(mut site) => {
                    let wider = sites.iter().take_while(|other| other.tier > tier);
                    let wider: Vec<_> = wider.filter(|other| overlap(&other.name, &site.name)).collect();
                    drop_needless_end(&mut site.http, wider.iter().flat_map(|other| &other.http));
                    drop_needless_end(&mut site.https, wider.iter().flat_map(|other| &other.https));
                    sites.push(site);
                }
                Err(obstacle) => errors.push((name.host, obstacle)),
            }
        }
        sites.reverse();
        join_deeper_names(&mut sites);
        if errors.is_empty() { Ok(sites) } else { Err(errors) }
    }

    /// Each with its tier and its owner.
    fn names(&self) -> Vec<(usize, ServerName, usize)> {
        let nginx = &self.audit.nginx;
        let mut names = Vec::new();
        for name in nginx.names.iter().filter(|name| !self.omitted.contains(&name.text)) {
            let Some(&owner) = nginx.servers[&name.host].sources.first() else { continue };
            let depth = if name.text.starts_with('*') { name.text.matches('.').count() } else { 0 };
            let rank = |is_later| (name.kind.max(NameKind::Exact), std::cmp::Reverse(depth), is_later);
            if name.kind == NameKind::WildcardHost {
                // An ALB's wildcard spans several labels. To nginx, those names are ones that no Ingress has.
                let deeper =
                    ServerName { text: format!("*.{}", name.text), kind: NameKind::CatchAll, host: CATCH_ALL.into() };
                names.push((rank(false), deeper, owner));
            }
            names.push((rank(true), name.clone(), owner));
        }
        names.sort_by_key(|(rank, ..)| *rank);
        let tiers = names.chunk_by(|one, next| one.0 == next.0).enumerate();
        tiers.flat_map(|(tier, names)| names.iter().map(move |(_, name, owner)| (tier, name.clone(), *owner))).collect()
    }

    fn site(&self, name: &ServerName, tier: usize, owner: usize) -> Result<Site, Obstacle> {
        let fate = self.fates[&name.host];
        let certificate = if fate == Fate::LeftOut { None } else { self.certificate(name)? };
        let rules = |https: bool| match (fate, self.proxy) {
            (Fate::Converted, _) if certificate.is_some() || !https => self.converted(name, https),
            (Fate::Proxied, Some(proxy)) if certificate.is_some() || !https => {
                Ok(vec![Rule::for_all(proxy.effect(https))])
            }
            _ => Ok(vec![Rule::for_all(Effect::Status(404))]),
        };
        let (http, https) = (rules(false)?, rules(true)?);
        Ok(Site { name: name.text.clone(), host: name.host.clone(), tier, owner, certificate, http, https })
    }

    fn converted(&self, name: &ServerName, https: bool) -> Result<Vec<Rule>, Obstacle> {
        let nginx = &self.audit.nginx;
        let redirect = match name.kind {
            _ if nginx.globals.redirects_all && !https => redirects::to_https(308),
            NameKind::Redirected => {
                Redirect { host: name.host.clone(), ..redirects::unchanged(nginx.globals.redirect_status) }
            }
            _ => return Listener { nginx, server: &nginx.servers[&name.host], name: &name.text, https }.rules(),
        };
        Ok(vec![Rule::for_all(Effect::Redirect(redirect))])
    }

    /// nginx answers every name on port 443, with a made-up certificate if need be. The ALB does where one is meant.
    fn certificate(&self, name: &ServerName) -> Result<Option<Certificate>, Obstacle> {
        let nginx = &self.audit.nginx;
        let server = &nginx.servers[&name.host];
        if let Some(arns) = self.entrance_arns {
            return Ok(Some(Certificate::Stated(arns.into())));
        }
        let listed = certificates::listed(nginx, name);
        let can_be_found = match &listed {
            Some(Certificate::Listed { hosts, secret, .. }) => {
                !hosts.is_empty() || (secret.is_some() && self.imports_certificates)
            }
            _ => false,
        };
        let mut directives = server.locations.iter().map(|location| &location.directives);
        let needs_https = directives.any(|one| one.force_ssl_redirect || one.protocol.is_grpc())
            || (nginx.globals.redirects_all && !server.sources.is_empty())
            || listed.is_some();
        match self.default_arns {
            _ if can_be_found => Ok(listed),
            Some(arns) => Ok(Some(Certificate::Stated(arns.into()))),
            None if name.kind != NameKind::CatchAll => {
                Ok((needs_https || self.has_default_certificate).then_some(Certificate::Discovered))
            }
            None if !needs_https => Ok(None),
            None => {
                let reason = "it needs HTTPS, and has no host by which to find a certificate";
                let obstacle = Obstacle::new(
                    &self.audit.owner_of(CATCH_ALL),
                    "spec.rules",
                    reason,
                    "give it a host, or pass --certificate-arn",
                );
                Err(obstacle.behind_alb(BehindAlb::Fails))
            }
        }
    }
}

/// Where the names that are too deep for a wildcard only get a 404, that rule goes into the wildcard's own Ingress.
/// It is needed only while that one serves.
fn join_deeper_names(sites: &mut Vec<Site>) {
    let not_found = Rule::for_all(Effect::Status(404));
    let only_refuses = |site: &Site| site.http.iter().chain(&site.https).all(|rule| *rule == not_found);
    let deeper: Vec<Site> = sites.extract_if(.., |site| site.name.starts_with("*.*.") && only_refuses(site)).collect();
    for deeper in deeper {
        let Some(wildcard) = sites.iter_mut().find(|site| site.name == deeper.name[2..]) else { continue };
        let conditions = vec![Condition::Host(Patterns::plain([deeper.name.as_str()]))];
        for rules in [&mut wildcard.http, &mut wildcard.https] {
            if rules.iter().any(|rule| rule.effect != not_found.effect) {
                rules.insert(0, Rule { conditions: conditions.clone(), ..not_found.clone() });
            }
        }
    }
}

/// A listener answers 404 by itself, unless a wider rule takes the request.
fn drop_needless_end<'a>(rules: &mut Vec<Rule>, mut wider: impl Iterator<Item = &'a Rule>) {
    let not_found = Effect::Status(404);
    if wider.all(|rule| rule.effect == not_found) {
        rules.pop_if(|last| last.effect == not_found && last.conditions.is_empty());
    }
}
