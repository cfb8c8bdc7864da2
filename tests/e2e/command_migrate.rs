//! What `migrate` prints can be applied, and then serves what the Ingresses did.

use crate::support::*;

#[test]
fn a_migrated_group_reaches_the_same_pods() {
    let env = Env::without_controller();
    env.apply(&std::fs::read_to_string(project_file("crates/sandbox/gateway-api.yaml")).unwrap());
    env.app("front/web", 1);
    env.app("back/catalog", 1);
    let https = [("certificate-arn", cloud::WILDCARD_CERTIFICATE), ("group.name", "shop")];
    env.apply(&ingress("front/web", "/", "web", &https));
    env.apply(&ingress("back/catalog", "/catalog", "catalog", &https));
    env.apply(&ingress("other/broken", "/", "web", &[("scheme", "public")]));

    let migrate = |scope: &[&str]| env.cli(&[&["migrate", "--from-cluster", "--cluster-name=sandbox"], scope].concat());
    let all = migrate(&["-A"]);
    assert!(all.code == Some(1) && all.stderr.contains("left out: Ingress other/broken"), "{all:?}");
    let manifests = must(migrate(&["-n", "front"]).success());
    assert_eq!(manifests, all.stdout);

    env.wait("the Gateway API", || env.try_apply(&manifests));
    for object in ["ingress/front/web", "ingress/back/catalog"] {
        env.delete(object);
    }
    env.start_controller(Launch::default());
    let address = env.address("gateway/back/shop");
    env.wait_served(&format!("https://{address}/"), "front/web");
    env.wait_served(&format!("https://{address}/catalog/shoes"), "back/catalog");
}

#[test]
fn files_are_migrated_only_if_all_can_be_read() {
    let migrate = |files: &[&str]| {
        let mut command = std::process::Command::new(BINARY);
        must(Output::of(command.arg("migrate").args(files.iter().map(|file| project_file(file))).arg("--dry-run")))
    };
    let whole = migrate(&["examples/apps.yaml", "examples/ingress.yaml"]);
    assert!(whole.stderr.contains("its IngressClass is not in the input"), "{whole:?}");
    let manifests = must(whole.success());
    assert!(manifests.contains("kind: HTTPRoute") && manifests.contains("gateway.k8s.aws/dry-run"), "{manifests}");

    let partial = migrate(&["examples/ingress.yaml", "examples/absent.yaml"]);
    assert!(
        partial.code == Some(2) && partial.stdout.is_empty() && partial.stderr.contains("absent.yaml"),
        "{partial:?}"
    );
}

#[test]
fn a_rewrite_that_no_route_can_state_fails_the_migration() {
    let rewrite = r#"[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "(.+)\\.htm$", "replace": "$1.html"}]}}]"#;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("site.yaml");
    let site = ingress("site", "/", "web", &[("transforms.web", rewrite)]);
    std::fs::write(&file, format!("{site}\n---\n{}", service("web", "web", "ClusterIP"))).unwrap();

    let output = must(Output::of(std::process::Command::new(BINARY).arg("migrate").arg(file)));
    assert!(output.code == Some(1) && output.stderr.contains("no rewrite by regular expression"), "{output:?}");
    assert!(output.stdout.contains("kind: HTTPRoute"), "{output:?}");
}
