//! Certificates that the controller requests from ACM, or imports from Secrets.

use std::time::Duration;

use cloud::{ApiError, Verdict};

use crate::support::*;

const AUTHORITY: &str = "arn:aws:acm-pca:eu-central-1:123456789012:certificate-authority/1";

fn start(gate: &str, policy: &str) -> Env {
    let env = Env::without_controller();
    env.set_policy(&[&format!("iam/optional/{policy}.json")], &[]);
    env.start_controller(Launch::default().flag(format!("--feature-gates={gate}=true")));
    env.app("web", 1);
    env
}

fn requesting() -> Env {
    start("EnableCertificateManagement", "certificate-management")
}

fn importing() -> Env {
    start("ImportCertificates", "certificate-import")
}

fn at_host(name: &str, host: &str, annotations: &[(&str, &str)]) -> Value {
    let mut manifest = ingress(name, "/", "web", annotations);
    manifest["spec"]["rules"][0]["host"] = host.into();
    manifest
}

fn with_secret(name: &str, host: &str, annotations: &[(&str, &str)]) -> Value {
    let mut manifest = at_host(name, host, annotations);
    manifest["spec"]["tls"] = json!([{"hosts": [host], "secretName": name}]);
    manifest
}

fn secret(name: &str, certificate: &str, key: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "type": "kubernetes.io/tls",
        "stringData": {"tls.crt": certificate, "tls.key": key},
    })
}

/// A Secret with a new certificate that has this serial number.
fn issued(name: &str, host: &str, serial: u64) -> Value {
    let (key, mut params) =
        (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::new([host.into()]).unwrap());
    params.serial_number = Some(serial.into());
    secret(name, &params.self_signed(&key).unwrap().pem(), &key.serialize_pem())
}

/// ACM's details of the default certificate of the only HTTPS listener.
fn served(env: &Env) -> Option<Value> {
    let call = |service, operation, params| env.cloud.call(service, operation, params).ok();
    let balancers = call("elbv2", "DescribeLoadBalancers", json!({}))?;
    let arn = balancers["LoadBalancers"][0]["LoadBalancerArn"].as_str()?;
    let listeners = call("elbv2", "DescribeListeners", json!({"LoadBalancerArn": arn}))?;
    let secure = listeners["Listeners"].as_array()?.iter().find(|listener| listener["Protocol"] == "HTTPS")?;
    let arn = &secure["Certificates"][0]["CertificateArn"];
    Some(call("acm", "DescribeCertificate", json!({"CertificateArn": arn}))?["Certificate"].take())
}

fn wait_served_with(env: &Env, field: &str, value: Value) -> Value {
    env.wait(&format!("a certificate with {field} {value}"), || served(env).filter(|detail| detail[field] == value))
}

#[test]
fn a_public_certificate_is_validated_follows_the_hosts_and_goes_with_its_ingress() {
    let env = requesting();
    env.crash_after("RequestCertificate", || {
        env.apply(&at_host("web", "a.example.com", &[("create-acm-cert", "true")]))
    });
    let first = wait_served_with(&env, "SubjectAlternativeNames", json!(["a.example.com"]));
    assert_eq!((&first["Type"], env.successes("RequestCertificate")), (&json!("AMAZON_ISSUED"), 1));

    let moved = at_host("web", "b.example.com", &[("create-acm-cert", "true")]);
    let mut calls = env.planned("--feature-gates=EnableCertificateManagement=true", Some(&moved));
    calls.retain(|call| call.starts_with("acm:"));
    assert_eq!(calls, ["acm:RequestCertificate", "acm:DeleteCertificate"]);
    env.apply(&moved);
    wait_served_with(&env, "SubjectAlternativeNames", json!(["b.example.com"]));
    env.wait_eq("the first certificate's deletion", 1, || env.successes("DeleteCertificate"));

    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    // Certificates of other regions may renew by the same validation records.
    let left = env.cloud.leftovers();
    assert!(left.len() == 2 && left[0].contains("a.example.com") && left[1].contains("b.example.com"), "{left:?}");
}

#[test]
fn a_pending_certificate_holds_only_its_own_ingress() {
    let env = requesting();
    env.cloud.configure(|conditions| conditions.validation = Duration::from_secs(3600));
    let group = ("group.name", "shared");
    env.apply(&at_host("slow", "slow.example.com", &[group, ("create-acm-cert", "true")]));
    env.apply(&at_host("nowhere", "shop.example.invalid", &[group, ("create-acm-cert", "true")]));
    env.apply(&ingress("plain", "/", "web", &[group]));
    env.wait_served(&format!("http://{}/", env.address("ingress/plain")), "web");
    env.wait_event("ingress/slow", "FailedBuildModel", "is pending");
    env.wait_readiness("ingress/slow", "Progressing", "is pending");
    env.wait_event("ingress/nowhere", "FailedBuildModel", "no public Route 53 hosted zone");

    env.cloud.configure(|conditions| conditions.validation = Duration::ZERO);
    wait_served_with(&env, "DomainName", json!("slow.example.com"));
    assert_eq!(env.successes("RequestCertificate"), 1);
}

#[test]
fn a_failed_request_is_reported_and_repeated_early_only_once_it_is_deleted() {
    let env = requesting();
    env.cloud.configure(|conditions| conditions.issuance_fails = true);
    env.apply(&at_host("web", "a.example.com", &[("create-acm-cert", "true")]));
    env.wait_event("ingress/web", "FailedBuildModel", "CAA_ERROR");
    env.cloud.configure(|conditions| conditions.issuance_fails = false);
    let looks = env.successes("DescribeCertificate");
    env.restart_controller();
    env.wait("further looks at it", || env.successes("DescribeCertificate") > looks + 2);
    assert_eq!(env.successes("RequestCertificate"), 1);

    let failed = env.cloud.call("acm", "ListCertificates", json!({"CertificateStatuses": ["FAILED"]})).unwrap();
    let arn = &failed["CertificateSummaryList"][0]["CertificateArn"];
    env.cloud.call("acm", "DeleteCertificate", json!({"CertificateArn": arn})).unwrap();
    wait_served_with(&env, "DomainName", json!("a.example.com"));
}

#[test]
fn a_private_certificate_needs_no_dns_and_is_not_discovered_by_others() {
    let env = requesting();
    env.apply(&at_host("web", "web.corp.invalid", &[("create-acm-cert", "true"), ("acm-pca-arn", AUTHORITY)]));
    wait_served_with(&env, "CertificateAuthorityArn", json!(AUTHORITY));
    assert!(env.cloud.calls().iter().all(|call| call.service != "route53"));

    env.apply(&at_host("other", "web.corp.invalid", &[("listen-ports", r#"[{"HTTPS": 443}]"#)]));
    env.wait_event("ingress/other", "FailedBuildModel", "no certificate found");
}

#[test]
fn a_record_that_someone_else_wrote_is_neither_overwritten_nor_deleted() {
    let env = requesting();
    let call = |service, operation, params| env.cloud.call(service, operation, params).unwrap();
    let theirs = call("acm", "RequestCertificate", json!({"DomainName": "a.example.com", "ValidationMethod": "DNS"}));
    let detail = call("acm", "DescribeCertificate", theirs.clone());
    let record = &detail["Certificate"]["DomainValidationOptions"][0]["ResourceRecord"];
    let set =
        json!({"Name": record["Name"], "Type": "CNAME", "TTL": 300, "ResourceRecords": [{"Value": record["Value"]}]});
    let changes = json!({"Changes": [{"Action": "CREATE", "ResourceRecordSet": set}]});
    call("route53", "ChangeResourceRecordSets", json!({"HostedZoneId": cloud::HOSTED_ZONE, "ChangeBatch": changes}));
    // Gone from this region's list, it is like a certificate of another region.
    call("acm", "DeleteCertificate", theirs);

    let mut manifest = at_host("web", "a.example.com", &[("create-acm-cert", "true")]);
    manifest["spec"]["tls"] = json!([{"hosts": ["b.example.com"]}]);
    env.apply(&manifest);
    env.address("ingress/web");
    env.crash_after("DeleteCertificate", || env.delete("ingress/web"));
    env.wait_gone("ingress/web");
    let left = call("route53", "ListResourceRecordSets", json!({"HostedZoneId": cloud::HOSTED_ZONE}));
    assert!(left["ResourceRecordSets"].as_array().unwrap().contains(&set), "{left}");
}

#[test]
fn a_deleted_validation_record_is_restored_when_the_renewal_needs_it() {
    let env = Env::without_controller();
    env.set_policy(&["iam/optional/certificate-management.json"], &[]);
    let launch = Launch::default().flag("--feature-gates=EnableCertificateManagement=true");
    env.start_controller(launch.flag("--sync-period=2s"));
    env.app("web", 1);
    env.apply(&at_host("web", "a.example.com", &[("create-acm-cert", "true")]));
    wait_served_with(&env, "DomainName", json!("a.example.com"));
    // A certificate that this process has just requested is not read again for two minutes.
    env.restart_controller();

    let call = |operation, params| env.cloud.call("route53", operation, params).unwrap();
    let sets = call("ListResourceRecordSets", json!({"HostedZoneId": cloud::HOSTED_ZONE}));
    let record = sets["ResourceRecordSets"].as_array().unwrap().iter().find(|set| set["Type"] == "CNAME");
    let changes = json!({"Changes": [{"Action": "DELETE", "ResourceRecordSet": record}]});
    call("ChangeResourceRecordSets", json!({"HostedZoneId": cloud::HOSTED_ZONE, "ChangeBatch": changes}));
    env.cloud.configure(|conditions| conditions.renewal_is_due = true);
    env.wait("the renewal", || served(&env).filter(|detail| detail["RenewalSummary"]["RenewalStatus"] == "SUCCESS"));
}

#[test]
fn a_secret_is_imported_once_renewed_in_place_and_deleted_when_unused() {
    let env = importing();
    env.apply(&issued("web", "shop.example.com", 0x11));
    env.crash_after("ImportCertificate", || env.apply(&with_secret("web", "shop.example.com", &[])));
    let first = wait_served_with(&env, "Serial", json!("11"));
    let renewal =
        env.planned("--feature-gates=ImportCertificates=true", Some(&issued("web", "shop.example.com", 0x22)));
    assert!(renewal.contains(&"acm:ImportCertificate".into()), "{renewal:?}");
    assert_eq!(env.successes("ImportCertificate"), 1);

    env.apply(&issued("web", "shop.example.com", 0x22));
    assert_eq!(wait_served_with(&env, "Serial", json!("22"))["CertificateArn"], first["CertificateArn"]);

    env.apply(&with_secret("web", "shop.example.com", &[("certificate-arn", cloud::WILDCARD_CERTIFICATE)]));
    wait_served_with(&env, "CertificateArn", json!(cloud::WILDCARD_CERTIFICATE));
    env.wait_eq("the import's deletion", 1, || env.successes("DeleteCertificate"));
    env.delete("ingress/web");
    env.wait_account_empty();
}

#[test]
fn a_broken_secret_holds_only_its_ingress_and_keeps_what_is_served() {
    let env = importing();
    let group = ("group.name", "shared");
    env.apply(&issued("web", "shop.example.com", 0x11));
    env.apply(&with_secret("web", "shop.example.com", &[group]));
    wait_served_with(&env, "Serial", json!("11"));

    env.apply(&secret("web", "not a certificate", "hunter2"));
    let event = env.wait_event("ingress/web", "FailedBuildModel", "spec.tls[0].secretName");
    env.apply(&ingress("plain", "/", "web", &[group]));
    env.wait_served(&format!("http://{}/", env.address("ingress/plain")), "web");
    assert_eq!(served(&env).unwrap()["Serial"], "11");
    assert!(!event.message.contains("hunter2") && !env.controller().log().contains("hunter2"));
}

#[test]
fn a_renewal_that_cannot_keep_its_arn_replaces_the_certificate() {
    let env = importing();
    env.apply(&issued("web", "shop.example.com", 0x11));
    env.apply(&with_secret("web", "shop.example.com", &[]));
    let first = wait_served_with(&env, "Serial", json!("11"));
    env.cloud.before_call(|_, call| {
        match call.operation == "ImportCertificate" && call.params["CertificateArn"].is_string() {
            true => {
                Verdict::Refuse(ApiError::new("ValidationException", "The new certificate has another type of key"))
            }
            false => Verdict::Proceed,
        }
    });
    env.apply(&issued("web", "shop.example.com", 0x22));
    assert_ne!(wait_served_with(&env, "Serial", json!("22"))["CertificateArn"], first["CertificateArn"]);
    env.wait_eq("the first import's deletion", 1, || env.successes("DeleteCertificate"));
}
