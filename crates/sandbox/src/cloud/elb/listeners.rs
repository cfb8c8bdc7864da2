//! Listeners and their certificates.

use serde_json::{Value, json};

use super::{Listener, LoadBalancer, PAGING, actions, batch, placement, shuffled, tagging};
use crate::cloud::TRUST_STORE;
use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::Members;
use crate::cloud::service::Request;
use crate::cloud::state::View;

const SECURE_ONLY: [&str; 4] = ["Certificates", "SslPolicy", "AlpnPolicy", "MutualAuthentication"];

fn description(listener: &Listener, request: &Request) -> Value {
    let mut description = listener.description.clone();
    actions::hide_secrets(&mut description["DefaultActions"]);
    shuffled(description, request)
}

pub fn create(account: &mut Account, request: &Request) -> Result {
    let (id, tags) = (account.new_id(), tagging::at_creation(request)?);
    let balancer = account.load_balancer(request.need("LoadBalancerArn")?)?;
    let arn = format!("{}/{id}", balancer.arn().replace(":loadbalancer/", ":listener/"));
    let (attributes, certificates, rules) = Default::default();
    let mut listener = Listener {
        description: json!({"ListenerArn": arn, "LoadBalancerArn": balancer.arn()}),
        attributes,
        certificates,
        rules,
    };
    validate!(!request.list("DefaultActions").is_empty(), "A default action must be specified");
    configure(account, balancer, &mut listener, request)?;
    if let Some(existing) = balancer.listener_on(request.port("Port")?) {
        listener.description["ListenerArn"] = existing.arn().into();
        require!(
            listener.description == existing.description,
            "DuplicateListener",
            "A listener already exists on this port for this load balancer"
        );
        return Ok(json!({"Listeners": [description(existing, request)]}));
    }
    let result = json!({"Listeners": [description(&listener, request)]});
    account.put_listener(listener, &request.conditions.quotas)?;
    account.tags.insert(arn, tags);
    Ok(result)
}

pub fn modify(account: &mut Account, request: &Request) -> Result {
    let (balancer, listener) = account.listener(request.need("ListenerArn")?)?;
    let mut listener = listener.clone();
    configure(account, balancer, &mut listener, request)?;
    let is_free =
        balancer.listener_on(listener.description.port("Port")?).is_none_or(|other| other.arn() == listener.arn());
    require!(is_free, "DuplicateListener", "A listener already exists on this port for this load balancer");
    let result = json!({"Listeners": [description(&listener, request)]});
    account.put_listener(listener, &request.conditions.quotas)?;
    Ok(result)
}

/// Lays the request's settings over the listener's, and checks the result.
fn configure(account: &Account, balancer: &LoadBalancer, listener: &mut Listener, request: &Request) -> Result<()> {
    listener.description.adopt(request, &["Port", "Protocol"]);
    listener.description.port("Port")?;
    let protocol = listener.protocol();
    let allowed: &[&str] = if balancer.is_application() {
        &["HTTP", "HTTPS"]
    } else {
        &["TCP", "TLS", "UDP", "TCP_UDP", "QUIC", "TCP_QUIC"]
    };
    validate!(allowed.contains(&protocol), "Listener protocol '{protocol}' must be one of {allowed:?}");
    validate!(
        !protocol.ends_with("UDP") || placement::supports_udp(balancer),
        "UDP listeners on a dualstack load balancer need a source NAT prefix"
    );
    validate!(
        !protocol.ends_with("QUIC") || balancer.security_groups().is_empty(),
        "QUIC listeners need a load balancer without security groups"
    );

    // An empty list counts as omitted.
    let given: Vec<&str> = SECURE_ONLY
        .into_iter()
        .filter(|key| request.has(key) && request[key] != "" && request[key] != json!([]))
        .collect();
    if listener.is_secure() {
        listener.description.adopt(request, &given);
        configure_tls(account, listener)?;
    } else {
        validate!(given.is_empty(), "{given:?} cannot be specified for {protocol} listeners");
        SECURE_ONLY.iter().for_each(|key| listener.description.unset(key));
        listener.certificates.clear();
    }
    if !request.list("DefaultActions").is_empty() {
        let actions = actions::read(request.list("DefaultActions"), listener.description.list("DefaultActions"))?;
        listener.description["DefaultActions"] = actions;
    }
    listener.actions().try_for_each(|action| actions::check_fits(account, balancer, listener, action))
}

fn configure_tls(account: &Account, listener: &mut Listener) -> Result<()> {
    let settings = &mut listener.description;
    let [certificate] = settings.list("Certificates") else {
        return Err(refusal!(
            "ValidationError",
            "Exactly one default certificate must be specified for a secure listener"
        ));
    };
    settings["Certificates"] = json!([{"CertificateArn": usable_certificate(account, certificate)?}]);
    settings.default_to("SslPolicy", "ELBSecurityPolicy-2016-08");
    let policy = settings.text("SslPolicy");
    require!(policy.starts_with("ELBSecurityPolicy-"), "SSLPolicyNotFound", "SSL policy '{policy}' not found");
    match settings.texts("AlpnPolicy")[..] {
        [] => {}
        ["HTTP1Only" | "HTTP2Only" | "HTTP2Optional" | "HTTP2Preferred" | "None"] if settings["Protocol"] == "TLS" => {}
        _ => return Err(refusal!("ALPNPolicyNotFound", "A TLS listener takes one of the documented ALPN policies")),
    }
    let is_network = settings["Protocol"] == "TLS";
    if is_network && !settings.has("MutualAuthentication") {
        return Ok(());
    }
    settings.default_to("MutualAuthentication", json!({"Mode": "off"}));
    let mutual = &mut settings["MutualAuthentication"];
    validate!(!is_network || mutual["Mode"] != "passthrough", "A TLS listener takes the modes 'off' and 'verify'");
    for filter in mutual.list("ClientCertificateIdentityFilters") {
        validate!(
            is_network && mutual["Mode"] == "verify",
            "Identity filters need a TLS listener in the mode 'verify'"
        );
        ["Field", "Action", "MatchType", "Value"].iter().try_for_each(|member| filter.need(member).map(drop))?;
    }
    if mutual["Mode"] == "verify" {
        require!(
            mutual.need("TrustStoreArn")? == TRUST_STORE,
            "TrustStoreNotFound",
            "Trust store '{}' not found",
            mutual.text("TrustStoreArn")
        );
        mutual.default_to("IgnoreClientCertificateExpiry", false);
        mutual.default_to("AdvertiseTrustStoreCaNames", "off");
        mutual["TrustStoreAssociationStatus"] = "active".into();
    } else {
        validate!(matches!(mutual.text("Mode"), "off" | "passthrough"), "The mutual authentication mode is not valid");
        validate!(
            !mutual.has("TrustStoreArn") && !mutual.has("IgnoreClientCertificateExpiry"),
            "Trust store settings need the mode 'verify'"
        );
    }
    Ok(())
}

fn usable_certificate<'a>(account: &Account, certificate: &'a Value) -> Result<&'a str> {
    let arn = certificate.need("CertificateArn")?;
    validate!(arn.starts_with("arn:"), "Certificate ARN '{arn}' is not valid");
    validate!(!certificate.has("IsDefault"), "'IsDefault' cannot be specified");
    let found = account
        .certificates
        .get(arn)
        .ok_or_else(|| refusal!("CertificateNotFound", "Certificate '{arn}' not found"))?;
    require!(
        found.is_issued(),
        "UnsupportedCertificate",
        "The certificate '{arn}' must have a fully-qualified domain name, a supported signature, and a supported key size."
    );
    Ok(arn)
}

pub fn describe(view: &View, request: &Request) -> Result {
    let arns = batch(request, "ListenerArns")?;
    validate!(
        arns.is_empty() == request.has("LoadBalancerArn"),
        "Either listener ARNs or a load balancer ARN must be specified"
    );
    let found: Vec<&Listener> = match request.given("LoadBalancerArn") {
        Some(arn) => view.account.load_balancer(arn)?.listeners.values().collect(),
        None => arns.iter().map(|arn| Ok(view.account.listener(arn)?.1)).collect::<Result<_>>()?,
    };
    request.page(&PAGING, "Listeners", found, |listener| description(listener, request))
}

pub fn delete(account: &mut Account, request: &Request) -> Result {
    let arn = request.need("ListenerArn")?;
    let (balancer, listener) = account.listener(arn)?;
    let key = (balancer.arn().to_owned(), listener.description.port("Port")?);
    let is_target = account
        .target_groups
        .values()
        .any(|group| group.targets.get(&key).is_some_and(|target| target.draining_until.is_none()));
    require!(
        !is_target,
        "ResourceInUse",
        "Listener port '{}' is in use by a registered target and cannot be removed",
        key.1
    );
    let mut balancer = balancer.clone();
    balancer.listeners.remove(arn);
    account.put_load_balancer(balancer);
    Ok(json!({}))
}

pub fn describe_certificates(view: &View, request: &Request) -> Result {
    let (_, listener) = view.account.listener(request.need("ListenerArn")?)?;
    let listed = listener.certificates.iter().map(|arn| (arn.as_str(), false));
    let all = listener.default_certificate().map(|arn| (arn, true)).into_iter().chain(listed);
    request.page(&PAGING, "Certificates", all, |(arn, default)| json!({"CertificateArn": arn, "IsDefault": default}))
}

fn listener_and_certificate<'a>(account: &Account, request: &'a Request) -> Result<(Listener, &'a Value)> {
    let (_, listener) = account.listener(request.need("ListenerArn")?)?;
    validate!(listener.is_secure(), "A {} listener has no certificates", listener.protocol());
    match request.list("Certificates") {
        [certificate] => Ok((listener.clone(), certificate)),
        _ => Err(refusal!("ValidationError", "Exactly one certificate must be specified per call")),
    }
}

pub fn add_certificates(account: &mut Account, request: &Request) -> Result {
    let (mut listener, certificate) = listener_and_certificate(account, request)?;
    let arn = usable_certificate(account, certificate)?;
    listener.certificates.insert(arn.into());
    account.put_listener(listener, &request.conditions.quotas)?;
    Ok(json!({"Certificates": [{"CertificateArn": arn, "IsDefault": false}]}))
}

pub fn remove_certificates(account: &mut Account, request: &Request) -> Result {
    let (mut listener, certificate) = listener_and_certificate(account, request)?;
    let arn = certificate.need("CertificateArn")?;
    require!(
        listener.default_certificate() != Some(arn),
        "OperationNotPermitted",
        "The default certificate cannot be removed"
    );
    listener.certificates.remove(arn);
    account.put_listener(listener, &request.conditions.quotas)?;
    Ok(json!({}))
}
