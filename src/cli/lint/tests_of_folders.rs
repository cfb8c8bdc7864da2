//! Whole repositories: charts, examples that reuse names, overlays, and objects that the input lacks.

use std::fs;

use super::*;

/// Each finding as `file code`, then the note.
fn lint(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let input = manifests::read_among_other_files(&[folder.path().into()]);
    let report = checks::run(&input, &Settings::default(), &Default::default());
    let unreadable = input.unreadable.iter().map(|one| format!("{} unreadable", one.file));
    let findings = report.findings.iter().map(|one| format!("{} {}", one.file.name, one.code.name()));
    let text = output::text(&report, &input, false);
    let notes = text.lines().filter(|line| line.starts_with("note: ")).map(String::from);
    let prefix = format!("{}/", folder.path().display());
    unreadable.chain(findings).chain(notes).map(|line| line.replace(&prefix, "")).collect()
}

/// `annotations` are without their prefix, and each path is `PATH=SERVICE:PORT`.
fn ingress(name: &str, annotations: &[(&str, &str)], paths: &[&str]) -> String {
    let annotations = annotations.iter().map(|(key, value)| format!("alb.ingress.kubernetes.io/{key}: '{value}', "));
    let path = |path: &&str| {
        let (path, (service, port)) =
            path.split_once('=').map(|(path, to)| (path, to.split_once(':').unwrap())).unwrap();
        let field = if port.parse::<u16>().is_ok() { "number" } else { "name" };
        format!(
            "{{path: '{path}', pathType: ImplementationSpecific, backend: {{service: {{name: {service}, port: {{{field}: {port}}}}}}}}}, "
        )
    };
    format!(
        "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: {name}, annotations: {{{}}}}}\n\
         spec: {{ingressClassName: alb, rules: [{{http: {{paths: [{}]}}}}]}}\n",
        annotations.collect::<String>(),
        paths.iter().map(path).collect::<String>()
    )
}

fn gateway(listener: &str) -> String {
    format!(
        "---\n{{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {{name: main}}, \
         spec: {{gatewayClassName: nlb, listeners: [{{name: {listener}, protocol: TCP, port: 80}}]}}}}\n"
    )
}

fn route(name: &str, listener: &str) -> String {
    format!(
        "---\n{{apiVersion: gateway.networking.k8s.io/v1, kind: TCPRoute, metadata: {{name: {name}}}, \
         spec: {{parentRefs: [{{name: main, sectionName: {listener}}}], rules: [{{backendRefs: [{{name: {name}, port: 80}}]}}]}}}}\n"
    )
}

fn service(name: &str, key: &str, value: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Service, spec: {{type: LoadBalancer, selector: {{app: a}}, ports: [{{port: 80}}]}}, \
         metadata: {{name: {name}, annotations: {{service.beta.kubernetes.io/aws-load-balancer-{key}: '{value}'}}}}}}\n"
    )
}

const CLEAN: [&str; 0] = [];

#[test]
fn templates_and_unrelated_files_get_one_note_and_a_damaged_manifest_an_error() {
    let found = lint(&[
        ("chart/Chart.yaml", "name: shop"),
        ("chart/templates/ingress.yaml", &ingress("'{{ .Release.Name }}'", &[], &[])),
        ("ansible/service.yml", "kind: Service\nmetadata:\n  name: {{ name }}\n"),
        ("tsconfig.json", "{\n  // no JSON\n  \"a\": [\n}"),
        ("damaged.yaml", "kind: Ingress\n metadata: ["),
    ]);
    let note = "note: Skipped 2 templates (the first is ansible/service.yml): lint the output of `helm template`. \
        Skipped 1 unrelated file (tsconfig.json) that cannot be read as YAML.";
    assert_eq!(found, ["damaged.yaml unreadable", "ansible/service.yml skipped-template", note]);
}

#[test]
fn only_the_faulty_line_makes_a_template_of_a_file_outside_a_chart() {
    let alerts = "kind: ConfigMap\ndata:\n  text: |\n    {{ define \"x\" }}hi{{ end }}\n---\n";
    let damaged = format!("{alerts}kind: Ingress\nspec:\n  ingressClassName: alb\n   rules: []\n");
    assert_eq!(lint(&[("all.yaml", &damaged)]), ["all.yaml unreadable"]);
    let note = "note: Skipped 1 template (a.yaml): lint the output of `helm template`.";
    let unfilled = "metadata:\n  annotations:\n    alb.ingress.kubernetes.io/certificate-arn: {{ CERT }}\n";
    assert_eq!(lint(&[("a.yaml", unfilled)]), ["a.yaml skipped-template", note]);
    assert_eq!(lint(&[("a.yaml", "kind: Job\nname: {{ name }}\n")]), [note]);
}

#[test]
fn a_missing_kind_is_a_fault_only_in_a_group_that_the_controller_reads() {
    let found = |version: &str| lint(&[("a.yaml", &format!("apiVersion: {version}\nmetadata: {{name: a}}\n"))]);
    assert_eq!(found("backstage.io/v1alpha1"), CLEAN);
    for version in ["v1", "networking.k8s.io/v1", "gateway.networking.k8s.io/v1alpha9"] {
        assert_eq!(found(version), ["a.yaml unreadable"]);
    }
}

#[test]
fn a_file_that_is_named_is_never_skipped() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "name: {{ .Values.name }}").unwrap();
    assert_eq!(manifests::read_among_other_files(&[file.path().into()]).unreadable.len(), 1);
}

#[test]
fn routes_are_checked_without_their_services() {
    assert_eq!(lint(&[("a.yaml", &ingress("a", &[], &["/*=web:80", "/admin=admin:80"]))]), ["a.yaml hidden-rule"]);
    assert_eq!(lint(&[("a.yaml", &ingress("a", &[], &["/*=web:80", "/admin=web:80"]))]), CLEAN);
    assert_eq!(
        lint(&[("a.yaml", &ingress("a", &[("healthcheck-port", "status")], &["/a=web:http", "/b=web:81"]))]),
        CLEAN
    );
    let grpc = ingress("a", &[("backend-protocol-version", "GRPC")], &["/*=web:80"]);
    assert_eq!(lint(&[("a.yaml", &grpc)]), ["a.yaml invalid-value"]);
}

#[test]
fn the_action_of_a_rollout_counts_as_written() {
    let rollout = |routing: &str| {
        format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {{name: a}}, spec: {{strategy: {{canary: \
             {{stableService: stable, canaryService: canary, trafficRouting: {{alb: {{servicePort: 80, {routing}}}}}}}}}}}}}"
        )
    };
    let found = |action: &str, routing: &str| {
        let ingress = ingress("web", &[], &[&format!("/*={action}:use-annotation")]);
        lint(&[("ingress.yaml", &ingress), ("rollout.yaml", &rollout(routing))])
    };
    assert_eq!(found("root", "ingress: web, rootService: root"), CLEAN);
    assert_eq!(found("stable", "ingresses: [other, web]"), CLEAN);
    assert_eq!(found("root", "ingress: web"), ["ingress.yaml missing-action"]);
    assert_eq!(found("root", "ingress: other, rootService: root"), ["ingress.yaml missing-action"]);
}

#[test]
fn each_example_is_checked_against_its_own_gateway() {
    let [one, two] = ["one", "two"].map(|name| gateway(name) + &route(name, name));
    assert_eq!(lint(&[("one.yaml", &one), ("two.yaml", &two)]), CLEAN);
    assert_eq!(lint(&[("both.yaml", &(one.clone() + &two))]), CLEAN);
    let in_folders = |listener: &str| {
        lint(&[
            ("a/gateway.yaml", &gateway("one")),
            ("a/route.yaml", &route("one", "one")),
            ("b/app/route.yaml", &route("two", listener)),
            ("b/gateway.yaml", &gateway("two")),
        ])
    };
    assert_eq!(in_folders("two"), CLEAN);
    assert_eq!(in_folders("one"), ["b/app/route.yaml not-attached"]);
}

#[test]
fn a_class_counts_against_an_ingress_only_if_it_is_near() {
    let class = "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: example.com/other}}\n";
    let web = ingress("web", &[], &["/*=web:80"]);
    assert_eq!(lint(&[("a/class.yaml", class), ("b/web.yaml", &web)]), CLEAN);
    assert_eq!(lint(&[("a/class.yaml", class), ("a/web.yaml", &web)]), ["a/web.yaml unclaimed"]);
    let broken = ingress("web", &[("scheme", "public")], &["/*=web:80"]);
    assert_eq!(lint(&[("a/class.yaml", class), ("b/web.yaml", &broken)]), ["b/web.yaml invalid-value"]);
}

#[test]
fn members_in_different_folders_still_meet_beside_repeated_objects() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n";
    let [a, b] = [("a", "internal"), ("b", "internet-facing")].map(|(name, scheme)| {
        namespace.to_owned()
            + &ingress(name, &[("group.name", "shop"), ("scheme", scheme)], &[&format!("/{name}=web:80")])
    });
    let apart = lint(&[("a/all.yaml", &a), ("b/all.yaml", &b)]);
    assert!(!apart.is_empty());
    assert_eq!(apart, lint(&[("a/all.yaml", &a), ("b/all.yaml", &b.replace(namespace, ""))]));
}

#[test]
fn a_patch_is_checked_only_for_what_it_states() {
    let found = |policy: &str| {
        lint(&[
            ("prod/kustomization.yaml", "patches: [{path: patches/tls.yaml}]"),
            ("prod/patches/tls.yaml", &ingress("ANY", &[("ssl-policy", policy), ("ssl-redirect", "443")], &[])),
        ])
    };
    let note = "note: Checked only the annotations in 1 patch file (prod/patches/tls.yaml): lint the output of `kustomize build`.";
    assert_eq!(found("ELBSecurityPolicy-2016-08"), [note]);
    assert_eq!(found("ELBSecurityPolicy-2016-8"), ["prod/patches/tls.yaml doubtful-value", note]);
}

#[test]
fn a_name_that_two_load_balancers_ask_for_is_an_error_within_a_folder() {
    let [a, b] = [service("a", "name", "edge"), service("b", "name", "Edge")];
    assert_eq!(lint(&[("a.yaml", &a), ("b.yaml", &b)]), ["b.yaml name-taken"]);
    assert_eq!(lint(&[("prod/a.yaml", &a), ("test/b.yaml", &b)]), ["test/b.yaml doubtful-value"]);
    assert_eq!(lint(&[("a.yaml", &a), ("again.yaml", &a)]), CLEAN);
}

#[test]
fn what_aws_would_refuse_is_an_error_and_what_it_may_have_added_a_warning() {
    let found = |key, value| lint(&[("a.yaml", &ingress("a", &[(key, value)], &["/*=web:80"]))]);
    assert_eq!(found("certificate-arn", "$(certArn)"), ["a.yaml invalid-value"]);
    assert_eq!(found("target-group-attributes", "deregistration_delay.timeout_seconds=30s"), ["a.yaml invalid-value"]);
    assert_eq!(found("load-balancer-attributes", "future.enabled=true"), ["a.yaml doubtful-value"]);
    let unused = "{apiVersion: gateway.k8s.aws/v1beta1, kind: TargetGroupConfiguration, metadata: {name: a}, \
        spec: {defaultConfiguration: {targetGroupAttributes: [{key: stickiness.enabled, value: 'on'}]}}}";
    assert_eq!(lint(&[("a.yaml", unused)]), ["a.yaml invalid-value"]);
    let misspelt = ingress("a", &[("target-type", "ip")], &["/*=web:80"]).replace("alb.ingress", "lb.ingress");
    assert_eq!(lint(&[("a.yaml", &misspelt)]), ["a.yaml unknown-annotation"]);
}

#[test]
fn a_service_for_the_legacy_provider_is_ours_and_told_that_it_becomes_internal() {
    let legacy = service("a", "type", "nlb");
    assert_eq!(lint(&[("a.yaml", &legacy)]), ["a.yaml becomes-internal"]);
    let stated = legacy
        .replace("annotations: {", "annotations: {service.beta.kubernetes.io/aws-load-balancer-internal: 'true', ");
    assert_eq!(lint(&[("a.yaml", &stated)]), CLEAN);
    assert_eq!(lint(&[("a.yaml", &service("a", "type", "external"))]), CLEAN);
}
