//! Listeners, their TLS settings and their certificates.

use std::collections::BTreeSet;

use lbc_aws::{Actions, AlpnPolicy, Answer, ListenerSpec, MutualTls, Protocol};

use super::attributes::{AttributesOf, Bearer};
use super::describe::{Differences, describe_actions};
use super::memory::member_key;
use super::planner::Planner;
use super::routes::Routes;
use super::step::OnRefusal;
use super::tags::Tagged;
use super::{ObservedBalancer, ObservedListener, Read, Step, Write};
use crate::model::{Listener, Shared};

pub(super) fn subject(spec: &ListenerSpec<impl Sized>) -> String {
    format!("listener {}:{}", spec.protocol, spec.port)
}

impl Planner<'_> {
    /// `may_open` is false while a protection that was asked for is not in place.
    pub(super) fn listeners(&mut self, wanted: &[Listener], live: &ObservedBalancer, may_open: bool) {
        self.read_tags(live);
        let mut routes = Routes::new(self, wanted, live);
        for listener in wanted {
            match live.listener(listener.spec.port) {
                Some(found) => self.update_listener(listener, found, &mut routes),
                None if may_open => self.create_listener(listener, live),
                None => {}
            }
        }
        for found in &live.listeners {
            let unwanted = !wanted.iter().any(|listener| listener.spec.port == found.listener.spec.port);
            if unwanted && self.is_listener_for_the_held(found) {
                self.routes(None, found, &found.listener.spec, &mut routes);
            }
        }
    }

    pub(super) fn is_listener_for_the_held(&self, live: &ObservedListener) -> bool {
        self.is_for_the_held(self.memory.owners(&live.listener.arn), &[])
    }

    /// Only an edit or somebody else can make these tags wrong, so a restart need not read them.
    fn read_tags(&mut self, live: &ObservedBalancer) {
        if !self.policy.tag_listeners_and_rules || (self.repairing && !self.situation.sweeping) {
            return;
        }
        let arns =
            live.listeners.iter().flat_map(|one| one.rules.iter().map(|rule| &rule.arn).chain([&one.listener.arn]));
        let unread: Vec<String> = arns.filter(|arn| !self.observed.tags.contains_key(*arn)).cloned().collect();
        self.known(unread.is_empty().then_some(()), || Read::Tags(unread));
    }

    fn create_listener(&mut self, wanted: &Listener, balancer: &ObservedBalancer) {
        let Some(mut actions) = self.resolve(&wanted.spec.default_actions) else { return };
        // Until the rules exist, the default backend would answer for their paths without their authentication.
        if !actions.weighted().is_empty() && wanted.rules.iter().any(|rule| rule.spec.actions.auth.is_some()) {
            actions = Answer::plain_text(404, None).into();
        }
        let cause = format!("by default, {}", describe_actions(&actions));
        let spec = settings(wanted, wanted.certificates.first().map(|first| first.arn.clone()), actions);
        let tags = self.tracked_if_enabled(&wanted.resource, &wanted.tags);
        let write = Write::CreateListener { balancer: balancer.balancer.arn.clone(), spec, tags };
        self.step(Step::new(write, subject(&wanted.spec), cause).of(&wanted.owners).or(OnRefusal::Hold));
    }

    fn update_listener(&mut self, wanted: &Listener, live: &ObservedListener, routes: &mut Routes) {
        let (arn, found) = (live.listener.arn.as_str(), &live.listener.spec);
        let subject = || subject(found);
        let held: BTreeSet<String> = self.memory.owners(arn).map_or(self.held.clone(), |owners| owners & &self.held);
        let shared_with_the_held = !held.is_empty() || wanted.keeps_certificates;
        self.memory.set_owners(arn, wanted.owners.iter().map(member_key).chain(held));
        if let Some(tags) = self.observed.tags.get(arn).filter(|_| self.policy.tag_listeners_and_rules) {
            let tagged = Tagged { id: arn, subject: &subject, live: tags, owner: None };
            self.tags(tagged, &self.tracked(&wanted.resource, &wanted.tags));
        }

        let is_wanted = |arn: &String| wanted.certificates.iter().any(|certificate| certificate.arn == *arn);
        let kept = found.default_certificate.clone().filter(|arn| shared_with_the_held && !is_wanted(arn));
        let default_certificate = kept.or_else(|| wanted.certificates.first().map(|first| first.arn.clone()));
        let spec = settings(wanted, default_certificate, found.default_actions.clone());
        if spec.protocol != found.protocol {
            return self.routes(Some(wanted), live, &spec, routes);
        }
        let owners = &wanted.owners[..];
        let resource =
            AttributesOf { bearer: Bearer::Listener, arn, subject: &subject, owners, on_refusal: OnRefusal::Report };
        if spec.protocol != Protocol::Tls {
            self.attributes(resource, &wanted.attributes);
        }
        if spec.protocol.is_secure() || self.setbacks.lost_tls.contains(arn) {
            self.certificates(wanted, live, shared_with_the_held);
        }
        if let Some(cause) = settings_change(found, &spec) {
            let unverified =
                matches!(spec.mutual_tls, Some(MutualTls::Verify { .. })) && spec.mutual_tls != found.mutual_tls;
            let policy_changes = spec.ssl_policy.is_some() && spec.ssl_policy != found.ssl_policy;
            let stricter = [(policy_changes, Shared::TlsPolicy(spec.port)), (unverified, Shared::MutualTls(spec.port))];
            let authors =
                self.stack.authors.of(stricter.into_iter().filter_map(|(changes, one)| changes.then_some(one)));
            let step = Step::new(Write::ModifyListener { arn: arn.into(), spec }, subject(), cause);
            let step = if authors.is_empty() { step.of(owners) } else { step.guarding(&authors) };
            // Routes follow in the next round; or, if that was refused, now, unless they would go unprotected.
            if self.step(step) || (unverified && authors.iter().all(|author| !self.stack.is_held(author))) {
                return;
            }
        }
        self.routes(Some(wanted), live, found, routes);
    }

    /// As upstream does, the list holds every certificate, the default one too.
    fn certificates(&mut self, wanted: &Listener, live: &ObservedListener, shared_with_the_held: bool) {
        let (arn, found) = (&live.listener.arn, &live.listener.spec);
        let listed = self.observed.details.certificates.get(arn);
        let Some(listed) = self.known(listed, || Read::Certificates(arn.clone())) else { return };
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> = wanted.certificates.iter().filter(|certificate| seen.insert(&certificate.arn)).collect();
        let stale = listed.iter().filter(|one| !seen.contains(one) && found.default_certificate.as_ref() != Some(one));
        let stale: Vec<&String> = stale.filter(|_| !shared_with_the_held).collect();
        let mut adding = false;
        for certificate in distinct.into_iter().filter(|certificate| !listed.contains(&certificate.arn)) {
            let write = Write::AddCertificate { listener: arn.clone(), certificate: certificate.arn.clone() };
            let owners = wanted.certificates.iter().filter(|one| one.arn == certificate.arn).map(|one| &one.owner);
            // On a full listener, removing the stale ones is what makes room.
            let on_refusal =
                if stale.is_empty() || !self.setbacks.certificates_full { OnRefusal::Hold } else { OnRefusal::Report };
            let step = Step::new(write, subject(found), format!("add certificate {}", certificate.arn));
            adding |= self.step(step.of(owners).or(on_refusal));
        }
        for certificate in stale.into_iter().filter(|_| !adding || self.setbacks.certificates_full).collect::<Vec<_>>()
        {
            let write = Write::RemoveCertificate { listener: arn.clone(), certificate: certificate.clone() };
            let step = Step::new(write, subject(found), format!("remove certificate {certificate}")).of(&wanted.owners);
            // Ahead of the additions that wait for the room.
            if self.step(step) && adding {
                self.plan.chains.rotate_right(1);
            }
        }
    }
}

fn settings(wanted: &Listener, default_certificate: Option<String>, default_actions: Actions) -> ListenerSpec {
    let ListenerSpec { port, protocol, ssl_policy, alpn, mutual_tls, .. } = wanted.spec.clone();
    let default_certificate = default_certificate.filter(|_| protocol.is_secure());
    ListenerSpec { port, protocol, default_actions, default_certificate, ssl_policy, alpn, mutual_tls }
}

fn settings_change(live: &ListenerSpec, wanted: &ListenerSpec) -> Option<String> {
    let mutual_tls = |mode: &MutualTls| match mode {
        MutualTls::Off => "off".to_owned(),
        MutualTls::Passthrough => "passthrough".into(),
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names } => {
            format!("verify by {trust_store_arn} (ignore expiry {ignore_expiry}, advertise names {advertise_ca_names})")
        }
    };
    let mut differences = Differences::default();
    differences.compare_stated("certificate", live.default_certificate.as_ref(), wanted.default_certificate.as_ref());
    differences.compare_stated("TLS policy", live.ssl_policy.as_ref(), wanted.ssl_policy.as_ref());
    differences.compare_stated("ALPN", live.alpn.or(Some(AlpnPolicy::None)), wanted.alpn);
    let live_mode = mutual_tls(live.mutual_tls.as_ref().unwrap_or(&MutualTls::Off));
    differences.compare_stated("mutual TLS", Some(live_mode), wanted.mutual_tls.as_ref().map(mutual_tls));
    differences.cause()
}
