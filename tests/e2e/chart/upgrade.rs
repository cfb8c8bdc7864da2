//! `helm upgrade` and `helm rollback` on a cluster that serves. `make test-upgrade` chooses the release to start from.

use std::env::var_os;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lbc_sandbox::cloud::Call;

use super::*;

const EXAMPLES: [&str; 4] = ["apps", "ingress", "group", "nlb"];
/// Each object of the examples, with a path and the app that answers it.
const ROUTES: [(&str, &str, &str); 4] = [
    ("ingress/web", "/", "web"),
    ("ingress/storefront", "/", "web"),
    ("ingress/catalog", "/catalog", "catalog"),
    ("service/stream", "/", "stream"),
];
const LOAD_BALANCERS: usize = 3;

/// A chart, with the binary that stands in for its image.
struct Version<'a> {
    release: Release<'a>,
    binary: PathBuf,
}

impl Version<'_> {
    fn apply_crds(&self) {
        let Release { env, chart, .. } = &self.release;
        let file = env.dir().join("crds.yaml");
        let mut crds =
            must(env.helm(&["show", "crds", chart.to_str().unwrap()]).success().and_then(|all| parse_manifests(&all)));
        crds.retain(|document| document["kind"] == "CustomResourceDefinition");
        fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string()).unwrap();
        must(env.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", file.to_str().unwrap()]).success());
    }

    fn upgrade(&self) {
        self.apply_crds();
        self.release.upgrade(json!({"region": cloud::REGION, "vpcId": cloud::VPC}));
    }

    /// Starts the Deployment's pod, and waits until the webhooks answer.
    fn start(&self) -> Controller {
        let env = self.release.env;
        // Outside a pod, upstream cannot find its own namespace.
        let mut launch = self.release.launch().flag(format!("--leader-election-namespace={NAMESPACE}"));
        if let Some(folder) = self.mount_certificate() {
            launch = launch.flag(format!("--webhook-cert-dir={}", folder.display()));
        }
        let controller = must(env.run_controller(&self.binary, launch));
        env.wait("the webhooks to answer", || admit(env));
        controller
    }

    /// Does the kubelet's part, if the pod mounts the webhooks' Secret.
    fn mount_certificate(&self) -> Option<PathBuf> {
        let env = self.release.env;
        let deployment = env.get(&format!("deployment/{NAMESPACE}/{NAME}"));
        let volumes = deployment["spec"]["template"]["spec"]["volumes"].as_array()?;
        let secret = volumes.iter().find_map(|volume| volume["secret"]["secretName"].as_str())?;
        let folder = env.dir().join("certificate");
        fs::create_dir_all(&folder).unwrap();
        for (name, content) in env.get(&format!("secret/{NAMESPACE}/{secret}"))["data"].as_object().unwrap() {
            fs::write(folder.join(name), STANDARD.decode(content.as_str().unwrap()).unwrap()).unwrap();
        }
        Some(folder)
    }

    /// Replaces the running pod, and waits until the new one has read every load balancer and fallen idle. Returns the
    /// writes that were made since the last call to `take_calls`.
    fn replace(&self, pod: &mut Controller) -> Vec<Call> {
        let env = self.release.env;
        pod.terminate();
        must(pod.wait_exit());
        let mut calls = env.cloud.take_calls();
        *pod = self.start();
        env.wait("the new pod to read every load balancer", || {
            env.cloud.calls().iter().filter(|call| call.operation == "DescribeListeners").count() >= LOAD_BALANCERS
        });
        calls.extend(env.settle_of(pod));
        calls.retain(Call::is_write);
        calls
    }
}

#[test]
fn an_upgrade_and_a_rollback_write_nothing_and_lose_no_request() {
    let env = Env::without_controller();
    let current = Version { release: Release::prepare(&env), binary: BINARY.into() };
    let (chart, webhook_port) =
        (var_os("UPGRADE_CHART").map_or(project_file(CHART), PathBuf::from), current.release.webhook_port);
    let chart = copy_with_loopback_webhooks(&chart, env.dir().join("previous-chart"), webhook_port);
    let previous = Version {
        release: Release { env: &env, chart, webhook_port },
        binary: var_os("UPGRADE_CONTROLLER").map_or(BINARY.into(), PathBuf::from),
    };
    let roll_back = || must(env.helm(&["rollback", NAME, "1", "-n", NAMESPACE]).success());
    let assert_no_writes = |calls: Vec<Call>| {
        assert_eq!(Vec::from_iter(calls.iter().map(|call| format!("{} {}", call.operation, call.params))), [""; 0]);
    };
    let assert_targets_follow = |replicas: usize| {
        let pods = env.scale("web", replicas);
        env.wait_spread(&format!("http://{}/", env.address("ingress/web")), &pods);
        env.wait_spread(&format!("http://{}/", env.address("ingress/storefront")), &pods);
    };

    previous.upgrade();
    let mut pod = previous.start();
    for name in EXAMPLES {
        env.apply(&fs::read_to_string(project_file(&format!("examples/{name}.yaml"))).unwrap());
    }
    let traffic =
        ROUTES.map(|(object, path, app)| env.traffic(&format!("http://{}{path}", env.address(object)), &[app]));
    env.settle_of(&pod);

    current.upgrade();
    // The old pod runs on under the new roles and webhooks until the rollout reaches it.
    must(admit(&env));
    assert_targets_follow(3);
    env.settle_of(&pod);
    assert_no_writes(current.replace(&mut pod));
    assert_targets_follow(4);
    env.settle_of(&pod);

    roll_back();
    must(admit(&env));
    assert_no_writes(previous.replace(&mut pod));
    assert_targets_follow(5);
    env.settle_of(&pod);

    // The previous release also has to carry on from what this one has built.
    current.upgrade();
    assert_no_writes(current.replace(&mut pod));
    let joining = [("group.name", "shop"), ("group.order", "1"), ("target-type", "ip")];
    env.apply(&ingress("stream", "/stream", "stream", &joining));
    let joined = env.traffic(&format!("http://{}/stream", env.address("ingress/stream")), &["stream"]);
    env.settle_of(&pod);
    roll_back();
    println!("The writes of a rollback after an edit: {:?}", writes(&previous.replace(&mut pod)));
    traffic.into_iter().chain([joined]).for_each(Traffic::assert_unbroken);

    for object in ROUTES.map(|(object, ..)| object).into_iter().chain(["ingress/stream"]) {
        env.delete(object);
        env.wait_gone(object);
    }
    env.wait_account_empty();
}
