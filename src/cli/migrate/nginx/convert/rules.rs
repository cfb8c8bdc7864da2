//! The locations of one server, as the rules of one listener.

use lbc_aws::{Condition, Patterns, Redirect, Rewrite};
use lbc_core::annotations::quote;
use lbc_core::model::matching;

use super::{redirects, regexes};
use crate::cli::migrate::nginx::exchange::Backend;
use crate::cli::migrate::nginx::findings::Obstacle;
use crate::cli::migrate::nginx::model::{BackendProtocol, Canary, HeaderTest, Location, Nginx, Server};
use crate::cli::migrate::nginx::pattern;

const HEAVIEST: u32 = 999;

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// Without the site's host.
    pub conditions: Vec<Condition>,
    pub effect: Effect,
    pub source: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Forward(Forward),
    Redirect(Redirect),
    Status(u16),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forward {
    pub weights: Vec<(Backend, u32)>,
    pub rewrite: Option<Rewrite>,
    pub host: Option<String>,
    pub targets: TargetSettings,
}

/// What an Ingress states once, for all its backends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TargetSettings {
    pub https: bool,
    pub grpc: bool,
    pub stickiness: Option<u32>,
}

impl Rule {
    /// Whether it is for other names than its site's.
    pub fn has_a_host(&self) -> bool {
        matching::hosts(&self.conditions) != matching::ANY
    }

    pub fn for_all(effect: Effect) -> Self {
        Self { conditions: Vec::new(), effect, source: None }
    }
}

/// Nginx resolves `//admin`, `/%61dmin` and `/x/../admin` to `/admin` before it chooses a location. AWS does not say
/// that an ALB does, so there they might pass a restricted path and reach it through an open one.
pub fn can_be_bypassed(server: &Server) -> bool {
    let mut serving = server.locations.iter().filter(|location| location.backend.is_some());
    let first = serving.next().map(|location| &location.directives.access);
    serving.any(|location| Some(&location.directives.access) != first)
}

pub struct Listener<'a> {
    pub nginx: &'a Nginx,
    pub server: &'a Server,
    /// The name that requests come for.
    pub name: &'a str,
    pub https: bool,
}

impl Listener<'_> {
    /// The last one takes every request.
    pub fn rules(&self) -> Result<Vec<Rule>, Obstacle> {
        let mut rules = Vec::new();
        if let Some((location, root)) = self.server.app_root() {
            let redirect = redirects::to_url(302, root).map_err(|why| self.obstacle(location, "app-root", why))?;
            rules.push(Rule {
                conditions: literal("/", ""),
                effect: Effect::Redirect(redirect),
                source: location.source,
            });
        }
        let routes = if self.server.uses_regex { self.regex_routes()? } else { self.plain_routes(&mut rules) };
        for (path, location) in routes {
            for (tests, effect) in self.effects(location)? {
                rules.push(Rule { conditions: [path.clone(), tests].concat(), effect, source: location.source });
            }
        }
        if can_be_bypassed(self.server) && rules.iter().any(|rule| matches!(rule.effect, Effect::Forward(_))) {
            rules.insert(0, Rule { conditions: self.disguised_paths(), ..Rule::for_all(Effect::Status(400)) });
        }
        Ok(without_idle(rules))
    }

    fn obstacle(&self, location: &Location, field: &str, reason: String) -> Obstacle {
        let object = location.source.map(|place| format!("Ingress {}", self.nginx.sources[place].name()));
        Obstacle::new(
            &object.unwrap_or_default(),
            field,
            reason,
            "write it in a form that an ALB supports, or move it into the application",
        )
    }

    fn regex_routes(&self) -> Result<Vec<(Vec<Condition>, &Location)>, Obstacle> {
        let mut routes = Vec::new();
        let locations = &self.server.locations;
        for (place, location) in locations.iter().enumerate() {
            // Of the two locations of a prefix, `^/a` takes all that `^/a/` does.
            let is_twin =
                |next: &Location| self.are_alike(location, next) && location.path.strip_suffix('/') == Some(&next.path);
            if locations.get(place + 1).is_some_and(is_twin) {
                continue;
            }
            let fail = |why| self.obstacle(location, &format!("path {}", quote(&location.path)), why);
            let regex = regexes::path_condition(&location.path).map_err(fail)?;
            if regex.minds_case && can_be_bypassed(self.server) {
                return Err(fail(
                    "it is too long to match in both letter cases, which this host's access lists need".into(),
                ));
            }
            let Some(text) = regex.text else {
                routes.push((Vec::new(), location));
                break;
            };
            routes.push((vec![path_regexes(vec![text])], location));
        }
        Ok(routes)
    }

    fn are_alike(&self, one: &Location, other: &Location) -> bool {
        one.source == other.source && self.effects(one).ok() == self.effects(other).ok()
    }

    /// Exact paths, then prefixes from the longest. Adds the redirects from `/a` to `/a/` to `rules`.
    fn plain_routes(&self, rules: &mut Vec<Rule>) -> Vec<(Vec<Condition>, &Location)> {
        let (mut exact, mut prefixes): (Vec<_>, Vec<_>) = self.server.locations.iter().partition(|one| one.is_exact);
        for location in &self.server.locations {
            let Some(stem) = location.path.strip_suffix('/').filter(|stem| !stem.is_empty()) else { continue };
            if !exact.iter().any(|other| other.path == stem) {
                let redirect = Redirect { path: location.path.clone(), ..redirects::unchanged(301) };
                rules.push(Rule {
                    conditions: literal(stem, ""),
                    effect: Effect::Redirect(redirect),
                    source: location.source,
                });
            }
        }
        prefixes.sort_by_key(|location| std::cmp::Reverse(location.path.len()));
        let mut routes = Vec::new();
        for prefix in prefixes {
            let stem = prefix.path.strip_suffix('/').unwrap_or(&prefix.path);
            let mut takes =
                |path: &str| exact.extract_if(.., |one| one.path == path && self.are_alike(one, prefix)).count() > 0;
            takes(&prefix.path);
            let conditions = match stem {
                "" => Vec::new(),
                _ if is_plain(stem) && takes(stem) => {
                    vec![Condition::Path(Patterns::plain([stem, &format!("{stem}/*")]))]
                }
                _ => literal(&prefix.path, "*"),
            };
            routes.push((conditions, prefix));
        }
        exact.into_iter().map(|location| (literal(&location.path, ""), location)).chain(routes).collect()
    }

    /// Double slashes, fragments, dot segments, and escapes of the characters that the server's paths may have.
    fn disguised_paths(&self) -> Vec<Condition> {
        let is_in = |letter: char, path: &str| match pattern::parse(path) {
            Ok(branches) if self.server.uses_regex => branches.iter().flatten().any(|node| node.names(letter)),
            _ => path.contains(letter),
        };
        let unusual = (' '..='~').filter(|one| !one.is_ascii_alphanumeric() && !"-._~/".contains(*one));
        let used = unusual.filter(|one| self.server.locations.iter().any(|location| is_in(*one, &location.path)));
        let escapes: String = used.map(|one| format!("|{:02x}|{:02X}", one as u32, one as u32)).collect();
        let usual = "2[d-fD-F]|3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[fF]|7[eE]";
        vec![path_regexes(vec![r"^.*(//.*|#.*|/\.\.?(/.*)?)$".into(), format!("^.*%({usual}{escapes}).*$")])]
    }

    /// What the location does, each with the tests beyond the path. The last has none.
    fn effects(&self, location: &Location) -> Result<Vec<(Vec<Condition>, Effect)>, Obstacle> {
        if let Some(redirect) = self.redirect(location)? {
            return Ok(vec![(Vec::new(), Effect::Redirect(redirect))]);
        }
        let mut served = match &location.backend {
            Some(backend) => self.forwards(location, backend)?,
            None => vec![(Vec::new(), Effect::Status(404))],
        };
        let access = &location.directives.access;
        let from = |ranges: &[ipnet::IpNet]| Condition::SourceIp(ranges.iter().map(ToString::to_string).collect());
        if !access.allow.is_empty() {
            served.iter_mut().for_each(|(tests, _)| tests.push(from(&access.allow)));
            served.push((Vec::new(), Effect::Status(403)));
        }
        if !access.deny.is_empty() {
            served.insert(0, (vec![from(&access.deny)], Effect::Status(403)));
        }
        Ok(served)
    }

    fn redirect(&self, location: &Location) -> Result<Option<Redirect>, Obstacle> {
        let directives = &location.directives;
        let url =
            location.rewrite_target().filter(|target| target.starts_with("http://") || target.starts_with("https://"));
        let (field, redirect) = match (&directives.redirect, url) {
            (Some((status, url)), _) => ("permanent-redirect or temporal-redirect", redirects::to_url(*status, url)),
            (None, Some(url)) => ("rewrite-target", redirects::of_rewrite(&location.path, url)),
            (None, None) => {
                // AWS forwards gRPC from HTTPS listeners only.
                let upgrades = self.nginx.redirects_to_https(location, self.name) || directives.protocol.is_grpc();
                return Ok((upgrades && !self.https).then(|| redirects::to_https(self.nginx.globals.redirect_status)));
            }
        };
        let redirect = redirect.and_then(|redirect| match self.https && redirect.protocol == "HTTP" {
            true => Err("an ALB does not redirect from HTTPS to HTTP".into()),
            false => Ok(redirect),
        });
        redirect.map(Some).map_err(|why| self.obstacle(location, field, why))
    }

    fn forwards(&self, location: &Location, primary: &Backend) -> Result<Vec<(Vec<Condition>, Effect)>, Obstacle> {
        let template = self.forward_template(location)?;
        let to = |weights: Vec<(Backend, u32)>| Effect::Forward(Forward { weights, ..template.clone() });
        let Some(canary) = self.nginx.upstreams.alternative(primary) else {
            return Ok(vec![(Vec::new(), to(vec![(primary.clone(), 1)]))]);
        };
        let object = format!("Ingress {}", self.nginx.sources[canary.source].name());
        if canary.backend.namespace != primary.namespace {
            let reason = format!("its primary {primary} is in another namespace, and a rule's backends share one");
            return Err(Obstacle::new(&object, "canary", reason, "move the canary into that namespace"));
        }
        let tests = canary_tests(&canary.policy)
            .map_err(|why| Obstacle::new(&object, "canary-by-header-pattern", why, "simplify the pattern"))?;
        let only = |is_canary| to(vec![(if is_canary { &canary.backend } else { primary }.clone(), 1)]);
        let by_weight = match scaled(canary.policy.weight, canary.policy.total) {
            (0, _) => only(false),
            (_, 0) => only(true),
            (weight, rest) => to(vec![(primary.clone(), rest), (canary.backend.clone(), weight)]),
        };
        let mut effects: Vec<_> = tests.into_iter().map(|(test, is_canary)| (vec![test], only(is_canary))).collect();
        while effects.pop_if(|(_, effect)| *effect == by_weight).is_some() {}
        effects.push((Vec::new(), by_weight));
        Ok(effects)
    }

    fn forward_template(&self, location: &Location) -> Result<Forward, Obstacle> {
        let directives = &location.directives;
        let rewrite = location.rewrite_target().map(|target| regexes::rewrite(&location.path, target));
        let rewrite = rewrite.transpose().map_err(|why| self.obstacle(location, "rewrite-target", why))?;
        let host = directives.upstream_vhost.clone();
        if host.iter().flat_map(|host| host.chars()).any(|one| !one.is_ascii_alphanumeric() && !"-.".contains(one)) {
            let reason = "an ALB rewrites the host to a plain name only, without a port or variables";
            return Err(self.obstacle(location, "upstream-vhost", reason.into()));
        }
        let https = match directives.protocol {
            BackendProtocol::Http | BackendProtocol::Grpc => false,
            BackendProtocol::Https | BackendProtocol::Grpcs => true,
            BackendProtocol::Auto => self.https,
        };
        let targets = TargetSettings { https, grpc: directives.protocol.is_grpc(), stickiness: directives.affinity };
        Ok(Forward { weights: Vec::new(), rewrite, host, targets })
    }
}

/// Each with whether it chooses the canary.
fn canary_tests(policy: &Canary) -> Result<Vec<(Condition, bool)>, String> {
    let value = |name: &str, value: &str| Condition::Header { name: name.into(), patterns: Patterns::plain([value]) };
    let regex = |name: &str, regex: String| Condition::Header {
        name: name.into(),
        patterns: Patterns { values: Vec::new(), regexes: vec![regex] },
    };
    let words = [("always", true), ("never", false)];
    let mut tests = Vec::new();
    if let Some((name, test)) = &policy.header {
        let name = &name.replace('_', "-");
        match test {
            HeaderTest::AlwaysOrNever => tests.extend(words.map(|(word, is_canary)| (value(name, word), is_canary))),
            HeaderTest::Value(text) if text.contains(['*', '?']) => {
                tests.push((regex(name, format!("^{}$", regexes::escaped(text))), true))
            }
            HeaderTest::Value(text) => tests.push((value(name, text), true)),
            HeaderTest::Pattern(pattern) => tests.push((regex(name, regexes::header_condition(pattern)?), true)),
        }
    }
    if let Some(cookie) = policy.cookie.as_deref().map(regexes::escaped) {
        tests.extend(
            words.map(|(word, is_canary)| (regex("Cookie", format!("^(.*; *)?{cookie}={word}(;.*)?$")), is_canary)),
        );
    }
    Ok(tests)
}

/// The canary's weight and the primary's. Neither is rounded to nothing.
fn scaled(weight: u32, total: u32) -> (u32, u32) {
    let rest = total - weight;
    if weight == 0 || rest == 0 || weight.max(rest) <= HEAVIEST {
        return (weight, rest);
    }
    let thousandths = (f64::from(weight) * 1000.0 / f64::from(total)).round() as u32;
    let weight = thousandths.clamp(1, HEAVIEST);
    (weight, 1000 - weight)
}

/// Whether a path pattern can state it.
fn is_plain(path: &str) -> bool {
    path.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.$/~\"'@:+&".contains(letter))
}

/// `ending` is `*` for a prefix, and otherwise empty.
fn literal(path: &str, ending: &str) -> Vec<Condition> {
    vec![match is_plain(path) {
        true => Condition::Path(Patterns::plain([format!("{path}{ending}")])),
        false => path_regexes(vec![format!("^{}{}$", regexes::escaped(path), ending.replace('*', ".*"))]),
    }]
}

fn path_regexes(regexes: Vec<String>) -> Condition {
    Condition::Path(Patterns { values: Vec::new(), regexes })
}

/// Without the rules that no request reaches, and those that only anticipate the last.
fn without_idle(rules: Vec<Rule>) -> Vec<Rule> {
    let mut reached: Vec<Rule> = Vec::new();
    for rule in rules {
        if !reached
            .iter()
            .take(matching::COMPARED)
            .any(|earlier| matching::covers(&earlier.conditions, &rule.conditions))
        {
            reached.push(rule);
        }
    }
    let mut kept = Vec::from_iter(reached.pop());
    for rule in reached.into_iter().rev() {
        let is_another_way =
            |later: &Rule| later.effect != rule.effect && matching::overlaps(&later.conditions, &rule.conditions);
        // A path with a backend stays, so that it can be found and edited in its own Ingress.
        let is_anothers = matches!(rule.effect, Effect::Forward(_)) || rule.effect != kept[0].effect;
        if is_anothers || kept.iter().any(is_another_way) {
            kept.push(rule);
        }
    }
    kept.reverse();
    kept
}
