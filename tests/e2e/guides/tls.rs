use std::time::Duration;

use super::*;
use crate::support::cloud::Probe;

#[test]
fn each_source_of_a_certificate_serves_https() {
    let env = Env::without_controller();
    // What the guide's `aws` and `helm` commands do.
    env.set_policy(&["iam/optional/certificate-management.json", "iam/optional/certificate-import.json"], &[]);
    let gates = "--feature-gates=EnableCertificateManagement=true,ImportCertificates=true";
    env.start_controller(Launch::default().flag(gates));
    let guide = env.guide_with_plugin("docs/guides/tls.md").without("helm");
    quicken_health_checks(&guide);
    let answers = |object: &str, url: &str, text: &str| {
        let dns_name = env.address(object);
        env.wait(&format!("{text} at {url}"), || {
            let answer = env.cloud.probe(&dns_name, &Probe::get(url).verifying()).to_string();
            answer.contains(text).then_some(()).ok_or(answer)
        });
    };

    must(guide.follow("Use a certificate that is in ACM"));
    answers("ingress/web", "https://www.example.com/", "/web-");
    answers("ingress/web", "http://www.example.com/", "301 to https://www.example.com");

    env.cloud.configure(|aws| aws.validation = Duration::from_secs(3600));
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| guide.follow("Have the controller request a certificate"));
        env.wait("the Ingress", || env.find("ingress/shop"));
        env.wait_readiness("ingress/shop", "Progressing", "is pending");
        env.cloud.configure(|aws| aws.validation = Duration::ZERO);
        must(reader.join().unwrap());
    });
    answers("ingress/shop", "https://shop.example.com/", "/web-");
    assert_eq!(env.successes("RequestCertificate"), 1);

    let issued = rcgen::generate_simple_self_signed(["blog.example.org".into()]).unwrap();
    must(guide.save("blog.crt", &issued.cert.pem()));
    must(guide.save("blog.key", &issued.signing_key.serialize_pem()));
    must(guide.follow("Use a Secret, such as one from cert-manager"));
    answers("ingress/blog", "https://blog.example.org/", "/web-");
    answers("ingress/blog", "http://blog.example.org/", "301 to https://blog.example.org");

    must(guide.follow("Terminate TLS on an NLB"));
    answers("service/secure", "https://www.example.com/", "/web-");
}
