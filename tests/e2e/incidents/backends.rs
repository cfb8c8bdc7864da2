//! The Ingress, the Service and the pods do not agree.

use super::*;

#[test]
fn a_wrong_port_name() {
    let env = serving(Launch::default());
    let mut wrong = web_ingress(&[]);
    wrong["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] = json!({"name": "htpp"});
    env.apply(&wrong);
    wait_told_everywhere(
        &env,
        &Signs { event: "FailedBuildModel", condition: "Held", message: "htpp", finding: "htpp" },
    );
    wait_metric(&env, &["awslbc_controller_reconcile_errors_total", "missing-port"]);

    env.apply(&web_ingress(&[]));
    wait_all_clear(&env);
}

#[test]
fn a_wrong_target_port() {
    let env = Env::start();
    env.app("web", 2);
    let set_target_port = |port: u16| {
        env.patch("service/web", json!({"spec": {"ports": [{"name": "http", "port": 80, "targetPort": port}]}}));
    };
    set_target_port(9090);
    env.apply(&web_ingress(&[]));
    let cause = "port 9090, but the pods declare 8080";
    let failing = "NoHealthyTargets";
    wait_told_everywhere(&env, &Signs { event: failing, condition: failing, message: cause, finding: cause });
    wait_metric(&env, &["awslbc_binding_healthy_targets", "} 0"]);

    set_target_port(8080);
    wait_all_clear(&env);
}

#[test]
fn a_failing_health_check() {
    let env = Env::start();
    let mut app = deployment("web", 2);
    app["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] =
        json!({"httpGet": {"path": "/ready", "port": 8080}});
    env.apply(&app);
    env.apply(&service("web", "web", "ClusterIP"));
    env.apply(&web_ingress(&[("healthcheck-port", "9000")]));
    let cause = "on port 9000, but the pods' readiness probe";
    let failing = "NoHealthyTargets";
    wait_told_everywhere(&env, &Signs { event: failing, condition: failing, message: cause, finding: cause });
    wait_metric(&env, &["awslbc_binding_healthy_targets", "} 0"]);

    env.apply(&web_ingress(&[("aws-lbc/health-check", "probe")]));
    wait_all_clear(&env);
}
