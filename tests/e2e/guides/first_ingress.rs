use crate::support::*;

#[test]
fn a_first_ingress_serves_outlasts_a_mistake_and_goes() {
    let env = Env::start_with(Launch::default().webhooks());
    let guide = env.guide_with_plugin("docs/guides/first-ingress.md");

    must(guide.follow("1. Create the Ingress"));
    let dns_name = env.address("ingress/web");
    // The load balancer's name is not in DNS, so curl is told its listener's address.
    let listener = must(env.cloud.address_of(&dns_name, 80));
    let curl = format!(r#"curl() {{ command curl --silent --noproxy '*' --connect-to ::{listener} "$@"; }}"#);
    let answers = must(guide.run(&format!("{curl}\n{}", must(guide.text("2. Send a request")))));
    let (_, after_the_first) = answers.split_once("\"web-").expect(&answers);
    assert!(after_the_first.contains("\"catalog-"), "{answers}");

    let traffic = env.traffic(&format!("http://{dns_name}/"), &["web"]);
    let failure = guide.follow("3. Make a mistake").unwrap_err().to_string();
    assert!(failure.contains("exit status: 1") && failure.contains(r#"write "internet-facing""#), "{failure}");
    must(guide.follow("4. Correct it"));
    traffic.assert_unbroken();

    must(guide.follow("5. Clean up"));
    assert!(env.names("LoadBalancers").is_empty() && env.names("TargetGroups").is_empty());
    env.wait_account_empty();
}
