//! Converts one class. Whatever the controller or the self-check finds against the output blocks its host, and the
//! rest is converted again, so the output that is printed is one that passed both.

use std::collections::{BTreeMap, BTreeSet};

use lbc_core::annotations::{alb, quote};
use lbc_core::diagnostic::{Code, Diagnostic, Field, Severity};
use lbc_core::overflow::Forecast;
use lbc_core::settings::Gate;

use super::audit::Audit;
use super::check::{Balancers, Check, Trial};
use super::convert::{self, Converter, Fate, GroupSettings, Output, Site, is_alb_host, overlap};
use super::findings::{BehindAlb, Obstacle};
use super::input::{Class, Entrance, Objects, identity};
use super::model::{CATCH_ALL, NameKind};
use super::proxy::{self, Proxy};

pub struct Task<'a> {
    pub class: &'a Class<'a>,
    pub objects: &'a Objects,
    pub entrance: &'a Entrance,
    pub group: &'a GroupSettings,
    pub proxy: Option<&'a Proxy>,
    pub default_arns: Option<&'a str>,
    pub forecast: Forecast<'a>,
    /// The namespaces and names that a new Ingress cannot have.
    pub taken: &'a BTreeSet<(String, String)>,
}

pub struct Conversion {
    pub audit: Audit,
    /// By host.
    pub fates: BTreeMap<String, Fate>,
    pub sites: Vec<Site>,
    pub outputs: Vec<Output>,
    pub balancers: Balancers,
    pub trials: Vec<Trial>,
}

/// What has been learnt so far. It only grows, so the attempts end.
struct State {
    audit: Audit,
    /// The names for which an ALB can have no rule.
    omitted: BTreeSet<String>,
}

impl Task<'_> {
    pub fn run(&self, audit: Audit) -> Result<Conversion, String> {
        let mut state = State { audit, omitted: BTreeSet::new() };
        state.omit_foreign_names();
        loop {
            let fates = self.fates(&state.audit);
            let converter = self.converter(&state, &fates);
            let sites = match converter.sites() {
                Ok(sites) => sites,
                Err(errors) => {
                    let learnt = errors.into_iter().map(|(host, obstacle)| state.audit.block(&host, obstacle));
                    ensure_progress(learnt.collect())?;
                    continue;
                }
            };
            let outputs = convert::write(&converter, &sites, self.group, &mut self.taken.clone());
            let balancers = Balancers::build(&outputs, &sites, self.objects, self.forecast)?;
            let mut faults = refusals(&state.audit, &sites, &outputs, &balancers)?;
            if faults.is_empty() {
                let nginx = &state.audit.nginx;
                let outcome =
                    Check { nginx, fates: &fates, sites: &sites, outputs: &outputs, balancers: &balancers }.run();
                faults.extend(outcome.leaks.iter().filter_map(|(name, trial)| leak(&state.audit, name, trial)));
                if faults.is_empty() {
                    return Ok(Conversion {
                        audit: state.audit,
                        fates,
                        sites,
                        outputs,
                        balancers,
                        trials: outcome.trials,
                    });
                }
            }
            ensure_progress(faults.into_iter().map(|fault| state.retreat(fates[&fault.host], fault)).collect())?;
        }
    }

    fn fates(&self, audit: &Audit) -> BTreeMap<String, Fate> {
        let fate = |host: &String| match audit.obstacles.contains_key(host) {
            false => Fate::Converted,
            true if self.proxy.is_some() && proxy::refusal(host, audit, &self.class.installation.config).is_none() => {
                Fate::Proxied
            }
            true => Fate::LeftOut,
        };
        audit.nginx.servers.keys().map(|host| (host.clone(), fate(host))).collect()
    }

    fn converter<'a>(&'a self, state: &'a State, fates: &'a BTreeMap<String, Fate>) -> Converter<'a> {
        Converter {
            audit: &state.audit,
            fates,
            omitted: &state.omitted,
            proxy: self.proxy,
            entrance_arns: self.entrance.certificate_arns.as_deref(),
            default_arns: self.default_arns,
            has_default_certificate: self.class.installation.flag("default-ssl-certificate").is_some(),
            imports_certificates: self.forecast.settings.gates.on(Gate::ImportCertificates),
        }
    }
}

fn ensure_progress(learnt: Vec<bool>) -> Result<(), String> {
    let message = "no output was found that keeps every blocked host closed; this is a bug, so please report it";
    if learnt.contains(&true) { Ok(()) } else { Err(message.into()) }
}

fn host_field(name: &str) -> String {
    if name == CATCH_ALL { "the rules without a host".into() } else { format!("host {}", quote(name)) }
}

/// Something wrong with the rules of one name.
struct Fault {
    name: String,
    host: String,
    obstacle: Obstacle,
}

impl State {
    fn omit_foreign_names(&mut self) {
        let names = self.audit.nginx.names.clone();
        for name in names.iter().filter(|name| name.text != CATCH_ALL && !is_alb_host(&name.text)) {
            let reason = "it has to be a lower-case name with a dot, with letters after the last one, and with at most a `*.` in front";
            let field =
                format!("{} {}", if name.text == name.host { "host" } else { "server-alias" }, quote(&name.text));
            let obstacle = Obstacle::new(&self.audit.owner_of(&name.host), &field, reason, "list the names one by one");
            self.audit.block(&name.host, obstacle.behind_alb(BehindAlb::Fails));
            self.omit(&name.text, &name.host);
        }
    }

    /// A converted host is blocked, a proxied one is left out, and one that is left out takes the wider ones with it.
    fn retreat(&mut self, fate: Fate, Fault { name, host, obstacle }: Fault) -> bool {
        match fate {
            Fate::Converted => self.audit.block(&host, obstacle),
            Fate::Proxied => self.audit.block(&host, obstacle.behind_alb(BehindAlb::Fails)),
            Fate::LeftOut => self.omit(&name, &host),
        }
    }

    fn omit(&mut self, name: &str, host: &str) -> bool {
        let names = self.audit.nginx.names.clone();
        let wider = names
            .iter()
            .filter(|other| other.kind > NameKind::Exact && other.host != host && overlap(&other.text, name));
        for other in wider {
            let reason =
                format!("it would also take the requests for {}, which is blocked and can have no rule", quote(name));
            let field = host_field(&other.text);
            let obstacle =
                Obstacle::new(&self.audit.owner_of(&other.host), &field, reason, "resolve what blocks that name");
            self.audit.block(&other.host, obstacle.behind_alb(BehindAlb::Fails));
        }
        self.omitted.insert(name.into())
    }
}

/// What the controller would hold an Ingress for, or `lint --strict` fail on.
fn refusals(audit: &Audit, sites: &[Site], outputs: &[Output], balancers: &Balancers) -> Result<Vec<Fault>, String> {
    let shared = [
        alb::SCHEME.name(),
        alb::GROUP_NAME.name(),
        alb::INBOUND_CIDRS.name(),
        alb::SECURITY_GROUP_PREFIX_LISTS.name(),
    ];
    let by_name: BTreeMap<_, _> = outputs.iter().map(|output| (identity(&output.manifest), output)).collect();
    let (mut faults, mut seen) = (Vec::new(), BTreeSet::new());
    for Diagnostic { object, field, code, message, fix } in &balancers.diagnostics {
        if let Field::Annotation(key) = field
            && shared.contains(&key.as_str())
        {
            return Err(format!("the new Ingresses cannot have {key}: {message}; {fix}"));
        }
        let is_about_another = matches!(field, Field::AnnotationOf(..) | Field::PathOf(..));
        let least = if is_about_another { Severity::Error } else { Severity::Warning };
        let output = by_name.get(&(object.kind.to_string(), object.namespace.clone(), object.name.clone()));
        let Some(output) = output.filter(|output| code.severity() >= least && seen.insert((output.site, *code))) else {
            continue;
        };
        let choices = match code {
            Code::OverQuota => {
                "give the host fewer paths or source ranges, or have AWS raise the quota and pass --quota"
            }
            _ => fix,
        };
        let (source, site) = (audit.nginx.sources[output.source].name(), &sites[output.site]);
        let field = host_field(&site.name);
        let obstacle = Obstacle::new(&format!("Ingress {source}"), &field, format!("on an ALB, {message}"), choices);
        faults.push(Fault { name: site.name.clone(), host: site.host.clone(), obstacle });
    }
    Ok(faults)
}

fn leak(audit: &Audit, name: &str, Trial { request, nginx, alb, .. }: &Trial) -> Option<Fault> {
    let host = audit.nginx.names.iter().find(|known| known.text == name)?.host.clone();
    let reason = format!(
        "the converted rules would let a request through: for {request}, nginx answers {nginx} and the ALB {alb}"
    );
    let obstacle = Obstacle::new(&audit.owner_of(&host), &host_field(name), reason, "simplify its paths and redirects");
    Some(Fault { name: name.into(), host, obstacle })
}
