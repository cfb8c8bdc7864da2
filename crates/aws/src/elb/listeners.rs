use futures::{FutureExt, TryFutureExt};

use super::{PAGE_SIZE, actions, first, mutual_tls, sdk, spelled, tags, word};
use crate::client::call::{CallExt, ready};
use crate::{Aws, Call, Listener, ListenerSpec, Operation, Protocol, Tags};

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
            .set_mutual_authentication(mutual_tls::write($spec));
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
        // No manifest states an NLB's mutual TLS, so sending it back could only undo a change made since it was read.
        let mutual_tls = spec.mutual_tls.clone().filter(|_| spec.protocol != Protocol::Tls);
        let spec = &ListenerSpec { mutual_tls, ..spec.clone() };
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

fn read(listener: sdk::Listener) -> Option<Listener> {
    let spec = ListenerSpec {
        port: listener.port?.try_into().ok()?,
        protocol: word(listener.protocol)?,
        default_actions: actions::read(listener.default_actions.unwrap_or_default()),
        default_certificate: first(listener.certificates).and_then(|entry| entry.certificate_arn),
        ssl_policy: listener.ssl_policy,
        alpn: word(first(listener.alpn_policy)),
        mutual_tls: listener.mutual_authentication.and_then(mutual_tls::read),
    };
    Some(Listener { arn: listener.listener_arn?, spec })
}
