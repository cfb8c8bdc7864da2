use futures::{FutureExt, TryFutureExt};

use super::{PAGE_SIZE, actions, first, sdk, spelled, tags, word};
use crate::client::call::{CallExt, ready};
use crate::{Aws, Call, Listener, ListenerSpec, MutualTls, Operation, Switch, Tags};

/// Sends a spec with CreateListener or ModifyListener, whose builders share no trait.
macro_rules! send_listener {
    ($aws:expr, $operation:ident, $request:expr, $spec:expr) => {{
        let default_actions = match actions::write(Operation::$operation, &$spec.default_actions) {
            Ok(actions) => actions,
            Err(error) => return ready(Err(error)),
        };
        let request = $request
            .port($spec.port.into())
            .protocol(spelled($spec.protocol))
            .set_default_actions(Some(default_actions))
            .set_certificates($spec.default_certificate.as_deref().map(|arn| vec![certificate(arn)]))
            .set_ssl_policy($spec.ssl_policy.clone())
            .set_alpn_policy($spec.alpn.map(|policy| vec![policy.to_string()]))
            .set_mutual_authentication($spec.mutual_tls.as_ref().map(write_mutual_tls));
        let secret = $spec.default_actions.client_secret().cloned();
        send!($aws, $operation, request)
            .require(Operation::$operation, |reply| read(first(reply.listeners)?))
            .map_err(move |error| error.without(secret.as_ref()))
            .boxed()
    }};
}

impl Aws {
    pub fn listeners(&self, balancer_arn: &str) -> Call<'_, Vec<Listener>> {
        let request = self.elb().describe_listeners().load_balancer_arn(balancer_arn).page_size(PAGE_SIZE);
        pages!(self, DescribeListeners, request, next_marker => set_marker, listeners, read)
    }

    pub fn create_listener(&self, balancer_arn: &str, spec: &ListenerSpec, tags: &Tags) -> Call<'_, Listener> {
        let request = self.elb().create_listener().load_balancer_arn(balancer_arn).set_tags(tags::write(tags));
        send_listener!(self, CreateListener, request, spec)
    }

    pub fn modify_listener(&self, arn: &str, spec: &ListenerSpec) -> Call<'_, Listener> {
        send_listener!(self, ModifyListener, self.elb().modify_listener().listener_arn(arn), spec)
    }

    pub fn delete_listener(&self, arn: &str) -> Call<'_, ()> {
        send!(self, DeleteListener, self.elb().delete_listener().listener_arn(arn)).done_or_gone()
    }

    /// The certificates chosen by SNI. The default is among them only if it was also added.
    pub fn listener_certificates(&self, arn: &str) -> Call<'_, Vec<String>> {
        let read = |entry: sdk::Certificate| entry.certificate_arn.filter(|_| entry.is_default != Some(true));
        let request = self.elb().describe_listener_certificates().listener_arn(arn).page_size(PAGE_SIZE);
        pages!(self, DescribeListenerCertificates, request, next_marker => set_marker, certificates, read)
    }

    pub fn add_listener_certificate(&self, arn: &str, certificate_arn: &str) -> Call<'_, ()> {
        let request = self.elb().add_listener_certificates().listener_arn(arn);
        send!(self, AddListenerCertificates, request.certificates(certificate(certificate_arn))).done()
    }

    pub fn remove_listener_certificate(&self, arn: &str, certificate_arn: &str) -> Call<'_, ()> {
        let request = self.elb().remove_listener_certificates().listener_arn(arn);
        send!(self, RemoveListenerCertificates, request.certificates(certificate(certificate_arn))).done_or_gone()
    }
}

fn certificate(arn: &str) -> sdk::Certificate {
    sdk::Certificate::builder().certificate_arn(arn).build()
}

fn write_mutual_tls(mutual_tls: &MutualTls) -> sdk::MutualAuthenticationAttributes {
    let attributes = sdk::MutualAuthenticationAttributes::builder();
    match mutual_tls {
        MutualTls::Off => attributes.mode("off"),
        MutualTls::Passthrough => attributes.mode("passthrough"),
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names } => (attributes.mode("verify"))
            .trust_store_arn(trust_store_arn)
            .ignore_client_certificate_expiry(*ignore_expiry)
            .advertise_trust_store_ca_names(spelled(if *advertise_ca_names { Switch::On } else { Switch::Off })),
    }
    .build()
}

fn read_mutual_tls(attributes: sdk::MutualAuthenticationAttributes) -> Option<MutualTls> {
    match attributes.mode?.as_str() {
        "off" => Some(MutualTls::Off),
        "passthrough" => Some(MutualTls::Passthrough),
        "verify" => Some(MutualTls::Verify {
            trust_store_arn: attributes.trust_store_arn.unwrap_or_default(),
            ignore_expiry: attributes.ignore_client_certificate_expiry == Some(true),
            advertise_ca_names: word(attributes.advertise_trust_store_ca_names) == Some(Switch::On),
        }),
        _ => None,
    }
}

fn read(listener: sdk::Listener) -> Option<Listener> {
    let spec = ListenerSpec {
        port: listener.port?.try_into().ok()?,
        protocol: word(listener.protocol)?,
        default_actions: actions::read(listener.default_actions.unwrap_or_default()),
        default_certificate: first(listener.certificates).and_then(|entry| entry.certificate_arn),
        ssl_policy: listener.ssl_policy,
        alpn: word(first(listener.alpn_policy)),
        mutual_tls: listener.mutual_authentication.and_then(read_mutual_tls),
    };
    Some(Listener { arn: listener.listener_arn?, spec })
}
