use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::*;

const SECRET: &str = "secret/lbc/aws-load-balancer-tls";
const DAY: std::time::Duration = std::time::Duration::from_secs(86_400);

/// The `webhookTLS` values for a certificate that lasts so many days more, of ten years in all.
fn own_certificate(days_left: u32) -> Value {
    let params = |names: &[&str], common_name: &str| {
        let mut params = CertificateParams::new(names.iter().map(|name| name.to_string()).collect::<Vec<_>>()).unwrap();
        params.distinguished_name.push(DnType::CommonName, common_name);
        params.not_after = (std::time::SystemTime::now() + days_left * DAY).into();
        params.not_before = params.not_after - 3650 * DAY;
        params
    };
    let mut authority = params(&[], "test authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = ["aws-load-balancer-webhook-service.lbc.svc", "127.0.0.1"];
    let certificate = params(&names, "webhooks").signed_by(&key, &authority).unwrap();
    json!({"caCert": authority.pem(), "cert": certificate.pem(), "key": key.serialize_pem()})
}

fn stored(env: &Env, key: &str) -> String {
    String::from_utf8(STANDARD.decode(env.get(SECRET)["data"][key].as_str().unwrap()).unwrap()).unwrap()
}

/// Fails if any admission request fails while `change` runs.
fn under_load(env: &Env, change: impl FnOnce() + Send) {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                must(admit(env));
            }
            must(admit(env));
        });
        let outcome = scope.spawn(change).join();
        done.store(true, Ordering::Relaxed);
        assert!(load.join().is_ok() && outcome.is_ok());
    });
}

/// Like upstream's chart, `webhookTLS` makes the Secret a part of the release.
#[test]
fn a_secret_of_the_previous_release_is_kept_and_served_through_upgrade_and_rollback() {
    let env = Env::without_controller();
    let own = own_certificate(3000);
    let release = Release::install(&env, json!({"webhookTLS": own}));
    let before = env.get(SECRET);
    release.upgrade(json!({}));
    release.start();
    under_load(&env, || {
        release.upgrade(json!({"replicaCount": 3}));
        must(env.helm(&["rollback", NAME, "1", "-n", NAMESPACE]).success());
    });
    let after = env.get(SECRET);
    assert_eq!((&after["metadata"]["uid"], &after["data"]), (&before["metadata"]["uid"], &before["data"]));
}

#[test]
fn a_sync_that_cannot_see_the_secret_keeps_the_bundle_that_it_is_given() {
    let env = Env::without_controller();
    let release = Release::prepare(&env);
    release.sync(json!({"webhookTLS": own_certificate(3000)}));
    let bundle = env.get(SECRET)["data"]["ca.crt"].take();
    let configurations = || {
        ["mutating", "validating"].map(|kind| env.get(&format!("{kind}webhookconfiguration/aws-load-balancer-webhook")))
    };
    let before = configurations().map(|mut one| one["webhooks"].take());
    // No controller runs that could put a cleared bundle back.
    release.sync(json!({"webhookTLS": {"existingCABundle": bundle}}));
    assert_eq!(configurations().map(|mut one| one["webhooks"].take()), before);
    let synced = configurations();
    release.start();
    assert_eq!(configurations(), synced);
}

#[test]
fn doctor_tells_whether_the_api_server_would_trust_the_certificate() {
    let env = Env::without_controller();
    let mut own = own_certificate(3000);
    let release = Release::install(&env, json!({"webhookTLS": own}));
    let says = |words: &str| {
        let report = env.cli(&["doctor"]).stdout;
        assert!(report.contains(words), "{report}");
    };
    says("a current certificate that the API server trusts");
    own["caCert"] = own_certificate(3000)["caCert"].take();
    release.upgrade(json!({"webhookTLS": own}));
    says("lacks the issuer of the controller's certificate");
}

#[test]
fn a_rotation_under_load_fails_no_admission_request() {
    let env = Env::without_controller();
    let release = Release::install(&env, json!({}));
    // The first replica leads. The API server talks to the second, which must follow the Secret as a standby.
    let leader = env.spawn(release.launch().flag(format!("--webhook-bind-port={}", must(free_port()))));
    must(leader.wait_ready());
    release.start();
    let loads = || {
        let scrape = must(env.controller().metrics());
        scrape.lines().find(|line| line.starts_with("certwatcher_read_certificate_total")).unwrap().to_owned()
    };
    // Only a new bundle makes the API server reconnect, so the second round is the one that meets a rotated certificate.
    under_load(&env, || {
        for _ in 0..2 {
            let (loads_before, bundle_before, expiring) = (loads(), stored(&env, "ca.crt"), own_certificate(1));
            let encoded = |key: &str| STANDARD.encode(expiring[key].as_str().unwrap());
            env.patch(SECRET, json!({"data": {"tls.crt": encoded("cert"), "tls.key": encoded("key")}}));
            env.wait("the standby to load a new certificate", || loads() != loads_before);
            assert_ne!(stored(&env, "ca.crt"), bundle_before);
        }
        release.upgrade(json!({"replicaCount": 3}));
    });
}
