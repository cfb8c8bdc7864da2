//! What the controller's ServiceAccount may write, as the API server judges it.

use lbc_sandbox::Kube;

use super::*;

const SECRETS: &str = "/api/v1/namespaces/lbc/secrets";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/lbc/leases";
const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

/// Writes as a ServiceAccount, in dry runs.
struct Account<'a> {
    env: &'a Env,
    kube: Kube,
}

impl<'a> Account<'a> {
    /// Returns once the API server applies the roles and the policy.
    fn confined(env: &'a Env, name: &str) -> Self {
        let kube = must(Kube::connect(&must(env.service_account_kubeconfig(NAMESPACE, name))));
        let account = Self { env, kube };
        env.wait("the policy", || account.create(&config_maps(NAMESPACE), named("other")).contains("only its own"));
        account
    }

    /// The refusal, or nothing.
    fn send(&self, method: &str, path: &str, object: &Value) -> String {
        let reply = self.kube.send(method, &format!("{path}?dryRun=All"), Some(("application/json", object)));
        reply.err().map(|error| format!("{error:#}")).unwrap_or_default()
    }

    fn create(&self, collection: &str, object: Value) -> String {
        self.send("POST", collection, &object)
    }

    fn update(&self, path: &str, edit: impl FnOnce(&mut Value)) -> String {
        let mut object = must(self.env.kube.send("GET", path, None));
        edit(&mut object);
        self.send("PUT", path, &object)
    }

    fn delete(&self, path: &str) -> String {
        self.send("DELETE", path, &json!({"dryRun": ["All"]}))
    }
}

/// `expected` is a part of the refusal, or empty for a write that must pass.
#[track_caller]
fn assert_judged(refusal: String, expected: &str, what: impl std::fmt::Display) {
    assert!(refusal.contains(expected) && refusal.is_empty() == expected.is_empty(), "{what}: {refusal:?}");
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

fn config_maps(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps")
}

fn certificate(name: &str, more: Value) -> Value {
    let mut secret =
        json!({"metadata": {"name": name}, "type": "kubernetes.io/tls", "data": {"tls.crt": "", "tls.key": ""}});
    json_patch::merge(&mut secret, &more);
    secret
}

#[test]
fn only_its_own_config_maps_can_be_written() {
    let env = Env::without_controller();
    Release::install(&env, json!({}));
    let account = Account::confined(&env, NAME);
    for (namespace, name, expected) in [
        (NAMESPACE, "aws-lbc-state-0123", ""),
        ("default", "aws-lbc-targets-web", ""),
        ("kube-system", "quic-server-id-worker-tracker", ""),
        ("kube-system", "aws-auth", "only its own ConfigMaps"),
        (NAMESPACE, "settings", "only its own ConfigMaps"),
        ("default", "aws-lbc-state-0123", "only its own ConfigMaps"),
        ("default", "quic-server-id-worker-tracker", "only its own ConfigMaps"),
    ] {
        let path = format!("{}/{name}", config_maps(namespace));
        assert_judged(account.create(&config_maps(namespace), named(name)), expected, &path);
        env.apply(
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}}),
        );
        assert_judged(account.update(&path, |map| map["data"] = json!({"a": "b"})), expected, &path);
        assert_judged(account.delete(&path), expected, &path);
    }
    let generated = json!({"metadata": {"generateName": "any-"}});
    assert_judged(account.create(&config_maps(NAMESPACE), generated), "only its own ConfigMaps", "a generated name");
}

#[test]
fn only_its_own_certificate_and_lease_can_be_written() {
    let env = Env::without_controller();
    Release::install(&env, json!({"nameOverride": "edge", "fullnameOverride": "edge"}));
    let account = Account::confined(&env, "edge");
    let annotated = json!({"metadata": {"annotations": {"kubernetes.io/service-account.name": "edge"}}});
    let mut token = annotated.clone();
    token["type"] = "kubernetes.io/service-account-token".into();
    for (name, more, expected) in [
        ("edge-tls", json!({}), ""),
        ("aws-load-balancer-tls", json!({}), "that its role names"),
        ("", json!({"metadata": {"generateName": "edge-tls"}}), "that its role names"),
        ("edge-tls", token, "only a TLS certificate"),
        ("edge-tls", json!({"type": "Opaque"}), "only a TLS certificate"),
        ("edge-tls", json!({"data": {"password": ""}}), "only a TLS certificate"),
        ("edge-tls", annotated.clone(), "may not change the annotations"),
    ] {
        let secret = certificate(name, more);
        assert_judged(account.create(SECRETS, secret.clone()), expected, secret);
    }
    let elsewhere = account.create("/api/v1/namespaces/default/secrets", certificate("edge-tls", json!({})));
    assert_judged(elsewhere, "cannot create", "another namespace");

    let of_helm = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": NAME}}, "data": {"extra": ""}});
    must(env.kube.send("POST", SECRETS, Some(("application/json", &certificate("edge-tls", of_helm)))));
    for (change, expected) in [
        (json!({"data": {"tls.crt": "YQ==", "ca.crt": "YQ=="}}), ""),
        (json!({"data": {"extra": "YQ=="}}), "only a TLS certificate"),
        (annotated, "may not change the annotations"),
    ] {
        let refusal = account.update(&format!("{SECRETS}/edge-tls"), |secret| json_patch::merge(secret, &change));
        assert_judged(refusal, expected, change);
    }
    for (name, expected) in [("aws-load-balancer-controller-leader", ""), ("another-leader", "that its role names")] {
        assert_judged(account.create(LEASES, named(name)), expected, name);
    }
}

#[test]
fn only_the_ca_bundles_of_its_webhooks_can_be_changed() {
    let env = Env::without_controller();
    Release::install(&env, json!({}));
    let account = Account::confined(&env, NAME);
    let refused = "only the caBundle";
    let everything = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["*"], "operations": ["*"]}]);
    let selector = json!({"matchLabels": {"a": "b"}});
    for kind in ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"] {
        let path = format!("{ADMISSION}/{kind}/aws-load-balancer-webhook");
        for (change, expected) in [
            (json!({"clientConfig": {"caBundle": "YQ=="}}), ""),
            (json!({"clientConfig": {"url": "https://127.0.0.1/elsewhere"}}), refused),
            (json!({"clientConfig": {"url": null, "service": {"namespace": "default", "name": "mine"}}}), refused),
            (json!({"rules": everything}), refused),
            (json!({"namespaceSelector": selector}), refused),
            (json!({"objectSelector": selector}), refused),
            (json!({"matchConditions": null}), refused),
            (json!({"matchPolicy": "Exact"}), refused),
            (json!({"failurePolicy": "Ignore"}), refused),
            (json!({"timeoutSeconds": 30}), refused),
            (json!({"name": "renamed.example.com"}), refused),
        ] {
            let refusal = account.update(&path, |stored| json_patch::merge(&mut stored["webhooks"][1], &change));
            assert_judged(refusal, expected, change);
        }
        let added = account.update(&path, |stored| {
            let mut copy = stored["webhooks"][0].clone();
            copy["name"] = "copy.example.com".into();
            stored["webhooks"].as_array_mut().unwrap().push(copy);
        });
        assert_judged(added, refused, "a further webhook");
        let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "0"});
        for (change, expected) in [
            (json!({"webhooks": null}), refused),
            (json!({"metadata": {"labels": {"a": "b"}}}), refused),
            (json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "a/b"}}}), "the annotations"),
            (json!({"metadata": {"ownerReferences": [owner]}}), "owners"),
        ] {
            assert_judged(account.update(&path, |stored| json_patch::merge(stored, &change)), expected, change);
        }
        assert_judged(account.delete(&path), "cannot delete", kind);
    }
}

#[test]
fn two_releases_and_another_workload_can_share_an_account() {
    let env = Env::without_controller();
    let values = |name: &str| {
        json!({
            "nameOverride": name, "fullnameOverride": name, "createIngressClassResource": false,
            "serviceAccount": {"create": false, "name": "shared"},
        })
    };
    let first = Release::install(&env, values("first"));
    first.install_as("second", values("second"));
    env.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: lbc, name: shared}}");
    let account = Account::confined(&env, "shared");
    for name in ["first-tls", "second-tls"] {
        env.wait(name, || account.create(SECRETS, certificate(name, json!({}))).is_empty());
    }
    assert_judged(account.create(SECRETS, certificate("third-tls", json!({}))), "that its role names", "a third");

    env.patch("namespace/lbc", json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": null}}}));
    for (pod, expected) in [("first-5d9c-x7k2p", "only its own ConfigMaps"), ("backup-0", "")] {
        let spec = json!({"serviceAccountName": "shared", "containers": [{"name": "app", "image": "app"}]});
        let manifest =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "lbc", "name": pod}, "spec": spec});
        env.wait("the pod", || env.try_apply(&manifest));
        let arguments =
            ["create", "token", "shared", "-n", NAMESPACE, "--bound-object-kind=Pod", "--bound-object-name", pod];
        let token = must(env.kubectl(&arguments).success());
        let file = env.dir().join("pod.kubeconfig");
        fs::write(&file, env.control_plane.kubeconfig_with_token(token.trim(), NAMESPACE)).unwrap();
        let of_pod = Account { env: &env, kube: must(Kube::connect(&file)) };
        assert_judged(of_pod.create(&config_maps(NAMESPACE), named("settings")), expected, pod);
    }
}

#[test]
fn a_release_for_one_namespace_serves_it_and_leaves_the_others_alone() {
    let env = Env::without_controller();
    let release = Release::install(&env, json!({"watchNamespace": "default"}));
    release.start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    let shared = json!({"targetGroupARN": env.target_group("shared", "ip"), "multiClusterTargetGroup": true});
    env.apply(&binding("web", shared));
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
    env.wait("its ConfigMaps", || {
        let names = json!(env.list("configmap")).to_string();
        names.contains("aws-lbc-state-") && names.contains("aws-lbc-targets-web")
    });
    for object in ["ingress/web", "targetgroupbinding/web"] {
        env.delete(object);
        env.wait_gone(object);
    }
    let log = env.controller().log();
    assert!(!log.contains("forbidden"), "{log}");

    // With no controller to call, only what no webhook selects is admitted.
    env.stop_controller();
    env.apply(&ingress("other/web", "/", "web", &[]));
    env.apply(&service("other/edge", "web", "LoadBalancer"));
    assert!(env.get("service/other/edge")["spec"]["loadBalancerClass"].is_null());
    let account = Account::confined(&env, NAME);
    assert_judged(account.create(&config_maps("other"), named("aws-lbc-targets-web")), "cannot create", "outside");
    assert_judged(
        account.create(&config_maps("kube-system"), named("quic-server-id-worker-tracker")),
        "",
        "the counter",
    );
    assert!(account.kube.get("service/other/edge").is_err());
}
