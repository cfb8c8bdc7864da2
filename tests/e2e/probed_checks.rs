//! Health checks that follow the pods' readiness probe.

use crate::readiness::set_pods_healthy;
use crate::support::*;

const FOLLOW: (&str, &str) = ("aws-lbc/health-check", "probe");

/// Pods that answer health checks on their probe's path only.
fn probed(name: &str, app: &str, path: &str, port: u16) -> Value {
    let mut manifest = deployment(name, 2);
    let template = &mut manifest["spec"]["template"];
    template["metadata"]["labels"]["backend"] = json!(app);
    template["metadata"]["annotations"] = json!({"sandbox/check-path": path});
    let container = &mut template["spec"]["containers"][0];
    container["ports"] = json!([{"containerPort": 8080}, {"containerPort": 9090}]);
    container["readinessProbe"] = json!({"httpGet": {"path": path, "port": port}});
    manifest
}

fn selecting(mut service: Value, app: &str) -> Value {
    service["spec"]["selector"] = json!({"backend": app});
    service
}

fn group(env: &Env) -> Value {
    env.cloud.call("elbv2", "DescribeTargetGroups", json!({})).unwrap()["TargetGroups"][0].clone()
}

fn check(env: &Env) -> String {
    let group = group(env);
    let parts = ["/HealthCheckProtocol", "/HealthCheckPort", "/HealthCheckPath", "/Matcher/HttpCode"];
    parts.iter().filter_map(|part| group.pointer(part)?.as_str()).collect::<Vec<_>>().join(" ")
}

fn healthy(env: &Env) -> usize {
    let request = json!({"TargetGroupArn": group(env)["TargetGroupArn"]});
    let reply = env.cloud.call("elbv2", "DescribeTargetHealth", request).unwrap();
    let targets = reply["TargetHealthDescriptions"].as_array().into_iter().flatten();
    targets.filter(|target| target["TargetHealth"]["State"] == "healthy").count()
}

#[test]
fn old_and_new_pods_stay_healthy_while_their_probes_differ() {
    let env = Env::start();
    env.apply(&selecting(service("web", "web", "ClusterIP"), "web"));
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing"), ("target-type", "ip"), FOLLOW]));
    let url = format!("http://{}/", env.address("ingress/web"));
    assert_eq!(check(&env), "HTTP traffic-port / 200");

    env.apply(&probed("old", "web", "/ready", 8080));
    env.wait_eq("the probe's check", "HTTP traffic-port /ready 200-399", || check(&env));
    env.wait_eq("healthy pods", 2, || healthy(&env));
    let traffic = env.traffic(&url, &["old", "new"]);

    env.apply(&probed("new", "web", "/healthz", 9090));
    env.wait_event("ingress/web", "ProbesDiffer", "Service default/web");
    env.wait_eq("all pods to be healthy", 4, || healthy(&env));
    assert_eq!(check(&env), "HTTP traffic-port /ready 200-499");
    traffic.assert_unbroken();

    env.delete("deployment/old");
    env.wait_eq("the new probe's check", "HTTP 9090 /healthz 200-399", || check(&env));
    env.wait_eq("healthy pods", 2, || healthy(&env));
    assert!(env.events("ingress/web").iter().all(|event| event.reason != "DriftRepaired"));
}

#[test]
fn the_pods_of_the_former_selector_serve_until_those_with_another_probe_do() {
    let env = Env::start();
    env.apply(&probed("blue", "blue", "/ready", 8080));
    let mut green = probed("green", "green", "/healthz", 9090);
    green["spec"]["template"]["metadata"]["annotations"]["sandbox/healthy"] = json!("false");
    env.apply(&green);
    env.wait_pods("green", 2);
    env.apply(&selecting(service("web", "web", "ClusterIP"), "blue"));
    env.apply(&ingress("web", "/", "web", &[FOLLOW]));
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_eq("the probe's check", "HTTP traffic-port /ready 200-399", || check(&env));
    env.wait_eq("healthy pods", 2, || healthy(&env));
    let traffic = env.traffic(&url, &["blue", "green"]);

    env.apply(&selecting(service("web", "web", "ClusterIP"), "green"));
    env.wait_event("ingress/web", "TargetsKept", "");
    assert_eq!((check(&env).as_str(), healthy(&env)), ("HTTP traffic-port /ready 200-499", 2));
    traffic.assert_unbroken();

    set_pods_healthy(&env, "green", true);
    env.wait_eq("the new probe's check", "HTTP 9090 /healthz 200-399", || check(&env));
    env.wait_spread(&url, &env.pods("green"));
}

#[test]
fn the_check_stays_through_scaling_and_restarts() {
    let env = Env::start();
    env.apply(&probed("web", "web", "/ready", 9090));
    env.apply(&selecting(nlb("web", "web", &[FOLLOW]), "web"));
    env.address("service/web");
    env.wait_eq("the probe's check", "HTTP 9090 /ready 200-399", || check(&env));
    env.wait_eq("healthy pods", 2, || healthy(&env));
    env.settle();

    for replicas in [3, 0] {
        env.scale("web", replicas);
        env.wait_eq("healthy pods", replicas, || healthy(&env));
        env.restart_controller();
        let calls = env.settle();
        assert!(!writes(&calls).contains(&"ModifyTargetGroup"), "{calls:?}");
    }
    assert_eq!(check(&env), "HTTP 9090 /ready 200-399");
}

#[test]
fn lint_passes_without_pods_and_the_controller_warns_of_a_probe_that_it_cannot_follow() {
    let env = Env::start();
    let site = ingress("web", "/", "web", &[("target-type", "ip"), FOLLOW]);
    let file = env.dir().join("site.yaml");
    std::fs::write(&file, format!("{site}\n---\n{}", service("web", "web", "ClusterIP"))).unwrap();
    must(env.cli(&["lint", "--strict", file.to_str().unwrap()]).success());

    env.app("web", 1);
    env.apply(&site);
    env.wait_event("ingress/web", "ProbeNotFollowed", "the container has none");
}

#[test]
fn a_gated_rollout_to_another_path_finishes_on_a_shared_target_group() {
    let env = Env::start_with(Launch::default().webhooks());
    let labels = json!({"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"});
    env.patch("namespace/default", json!({"metadata": {"labels": labels}}));
    env.apply(&probed("web", "web", "/old", 8080));
    env.apply(&selecting(service("web", "web", "ClusterIP"), "web"));
    let packed =
        [("scheme", "internet-facing"), ("target-type", "ip"), ("group.name", "shop"), ("aws-lbc/pack", "true")];
    for name in ["a", "b"] {
        env.apply(&ingress(name, &format!("/{name}"), "web", &[&packed[..], &[FOLLOW]].concat()));
    }
    let url = format!("http://{}/b", env.address("ingress/b"));
    env.wait_eq("healthy pods", 2, || healthy(&env));
    env.settle();
    let groups = env.names("TargetGroups");
    assert_eq!(groups.len(), 1);
    let doctor = env.diagnose(&["doctor"]);
    assert!(doctor.stdout.contains("is packed") && doctor.stdout.contains("health check from a probe"), "{doctor:?}");

    env.apply(&probed("web", "web", "/new", 8080));
    env.wait_eq("the new probe's check", "HTTP traffic-port /new 200-399", || check(&env));
    env.wait_spread(&url, &env.wait_pods("web", 2));
    env.scale("web", 0);
    env.restart_controller();
    env.settle();
    assert_eq!((env.names("TargetGroups"), check(&env).as_str()), (groups, "HTTP traffic-port /new 200-399"));
}

#[test]
fn the_check_of_a_held_ingress_follows_its_pods_without_opening_a_port() {
    let env = Env::start();
    env.apply(&probed("old", "web", "/ready", 8080));
    env.apply(&selecting(service("web", "web", "ClusterIP"), "web"));
    env.apply(&ingress("web", "/", "web", &[FOLLOW]));
    env.address("ingress/web");
    env.wait_eq("the probe's check", "HTTP traffic-port /ready 200-399", || check(&env));
    env.settle();
    env.apply(&ingress("web", "/", "web", &[FOLLOW, ("scheme", "public"), ("healthcheck-path", "/edited")]));
    env.wait_readiness("ingress/web", "Held", "");
    env.restart_controller();

    env.apply(&probed("new", "web", "/healthz", 8080));
    env.wait_eq("all pods to be healthy", 4, || healthy(&env));
    env.delete("deployment/old");
    env.wait_eq("the new probe's check", "HTTP traffic-port /healthz 200-399", || check(&env));

    env.apply(&probed("next", "web", "/live", 9090));
    env.wait_eq("all pods to be healthy", 4, || healthy(&env));
    env.delete("deployment/new");
    env.wait_eq("the last pods", 2, || healthy(&env));
    assert_eq!(check(&env), "HTTP traffic-port /healthz 200-499");
    assert!(env.events("ingress/web").iter().all(|event| event.reason != "DriftRepaired"));

    env.apply(&ingress("web", "/", "web", &[FOLLOW]));
    env.wait_eq("the last probe's check", "HTTP 9090 /live 200-399", || check(&env));
}
