use super::*;
use crate::accelerators::{OBJECT, accelerator, routes, wait_ready};

#[test]
fn an_accelerator_lives_and_dies_under_the_charts_rbac_and_webhook() {
    let env = Env::without_controller();
    env.set_policy(&["iam/optional/global-accelerator.json"], &[]);
    let gates = json!({"GlobalAcceleratorController": true});
    Release::install(&env, json!({"controllerConfig": {"featureGates": gates}})).start();
    let with = |endpoints: Value| accelerator(json!({"listeners": [{"endpointGroups": [{"endpoints": endpoints}]}]}));
    let web = json!({"type": "Ingress", "name": "web"});
    let refusal = format!("{:#}", env.try_apply(&with(json!([web, web]))).unwrap_err());
    assert!(refusal.contains("duplicate endpoint"), "{refusal}");

    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.apply(&with(json!([web])));
    wait_ready(&env);
    assert_eq!(routes(&env), ["TCP 80-80 app:128"]);
    env.wait_event(OBJECT, "SuccessfullyReconciled", "");

    for object in [OBJECT, "ingress/web"] {
        env.delete(object);
        env.wait_gone(object);
    }
    env.wait_account_empty();
    let log = env.controller().log();
    assert!(!log.contains("forbidden"), "{log}");
}
