//! Certificates from their request or import to a listener.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn secure_listener(shop: &Shop, certificate: &Value) -> Value {
    json!({"LoadBalancerArn": shop.balancer, "Port": 443, "Protocol": "HTTPS", "Certificates": [certificate], "DefaultActions": fixed(200)})
}

#[test]
fn a_requested_certificate_is_usable_once_its_record_is_published() {
    let shop = Shop::open();
    let certificate =
        shop.ok("acm", "RequestCertificate", json!({"DomainName": "new.example.com", "ValidationMethod": "DNS"}));
    assert_eq!(shop.refusal("elbv2", "CreateListener", secure_listener(&shop, &certificate)), "UnsupportedCertificate");

    let detail = shop.ok("acm", "DescribeCertificate", certificate.clone());
    let record = &detail["Certificate"]["DomainValidationOptions"][0]["ResourceRecord"];
    let change = |action: &str, ttl: u32| {
        let set = json!({"Name": record["Name"], "Type": "CNAME", "TTL": ttl, "ResourceRecords": [{"Value": record["Value"]}]});
        json!({"HostedZoneId": HOSTED_ZONE, "ChangeBatch": {"Changes": [{"Action": action, "ResourceRecordSet": set}]}})
    };
    shop.ok("route53", "ChangeResourceRecordSets", change("CREATE", 60));
    for bad in [change("CREATE", 60), change("DELETE", 300)] {
        assert_eq!(shop.refusal("route53", "ChangeResourceRecordSets", bad), "InvalidChangeBatch");
    }
    shop.elb("CreateListener", secure_listener(&shop, &certificate));
    assert_eq!(shop.refusal("acm", "DeleteCertificate", certificate), "ResourceInUseException");
}

#[test]
fn an_import_needs_the_matching_key_and_keeps_its_arn_on_renewal() {
    let shop = Shop::open();
    let pair = |name: &str| {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        json!({"Certificate": BASE64_STANDARD.encode(made.cert.pem()), "PrivateKey": BASE64_STANDARD.encode(made.signing_key.serialize_pem())})
    };
    let (old, new) = (pair("old.example.com"), pair("new.example.com"));
    let mismatched = with(old.clone(), json!({"PrivateKey": new["PrivateKey"]}));
    assert_eq!(shop.refusal("acm", "ImportCertificate", mismatched), "ValidationException");

    let certificate = shop.ok("acm", "ImportCertificate", old);
    let renewal = with(new, certificate.clone());
    assert_eq!(
        shop.refusal("acm", "ImportCertificate", with(renewal.clone(), json!({"Tags": [{"Key": "a"}]}))),
        "ValidationException"
    );
    assert_eq!(shop.ok("acm", "ImportCertificate", renewal), certificate);
    assert_eq!(shop.ok("acm", "DescribeCertificate", certificate)["Certificate"]["DomainName"], "new.example.com");
}

#[test]
fn the_list_hides_elliptic_keys_unless_they_are_asked_for() {
    let shop = Shop::open();
    let listed = |params| {
        shop.ok("acm", "ListCertificates", params)
            .each("CertificateSummaryList", "CertificateArn")
            .contains(&API_CERTIFICATE)
    };
    assert!(!listed(json!({})));
    assert!(listed(json!({"Includes": {"keyTypes": ["EC_prime256v1"]}})));
}
