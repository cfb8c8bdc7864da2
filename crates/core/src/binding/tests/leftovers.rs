use lbc_aws_types::{TargetHealth, TargetState};

use super::*;

impl World {
    pub(super) fn leftover(&self, target: TargetId, origin: TargetOrigin) -> Option<Leftover> {
        let registered = Registered::from([(target.clone(), origin)]);
        Leftover::among(&[target].into(), &registered, &self.binding(), &self.cluster, &self.settings)
            .into_values()
            .next()
    }

    fn node_leftover(&self, port: u16) -> Option<Leftover> {
        self.leftover(TargetId { id: "i-a".into(), port, quic_server_id: None }, TargetOrigin::default())
    }
}

fn of_pod(n: u8) -> TargetOrigin {
    TargetOrigin { pod: Some(format!("p{n}").as_str().into()), ..TargetOrigin::default() }
}

#[test]
fn only_a_ready_pod_that_is_not_leaving_may_go_on_answering() {
    for port in [json!(80), json!("renamed")] {
        let mut world = World::new(json!({"serviceRef": {"port": port}}));
        world.pod(1, json!({}));
        world.pod(2, json!({"metadata": {"deletionTimestamp": "2024-01-01T00:00:00Z"}}));
        world.pod(3, json!({"status": {"conditions": []}}));
        world.pod(4, json!({}));
        world.slice(&[(4, json!({"ready": true, "terminating": true}))]);
        for origin in [of_pod, |_| TargetOrigin::default()] {
            let alive = (1..=5).filter(|n| world.leftover(target(*n), origin(*n)).is_some());
            assert_eq!(alive.collect::<Vec<_>>(), [1]);
        }
    }
}

#[test]
fn an_address_that_another_pod_has_taken_is_not_kept() {
    let mut world = World::new(json!({}));
    let heir = json!({"metadata": {"creationTimestamp": "2024-01-01T00:00:00Z"}, "status": {"podIP": "10.0.1.1"}});
    world.pod(2, heir);
    assert!(world.leftover(target(1), of_pod(1)).is_none());
    assert!(world.leftover(target(1), TargetOrigin::default()).is_none());
}

#[test]
fn a_foreign_target_may_answer_unless_its_pod_is_known_to_be_gone() {
    let world = World::new(json!({}));
    assert!(world.leftover(target(1), TargetOrigin { foreign: true, ..TargetOrigin::default() }).unwrap().foreign);
    assert!(world.leftover(target(1), TargetOrigin { foreign: true, ..of_pod(1) }).is_none());
}

#[test]
fn targets_are_foreign_to_a_binding_that_had_none_or_that_lists_them() {
    let mut world = World::new(json!({}));
    let mut binding = world.binding();
    let empty = checkpoint::of(&binding, &Endpoints::default());
    world.pod(3, json!({}));
    world.slice(&[(3, json!({}))]);
    let filled = checkpoint::of(&binding, &world.resolve().unwrap());
    let mut foreign = |annotations: &[(&str, &str)]| {
        binding.meta.annotations = annotations.iter().copied().collect();
        [1, 2].map(|n| checkpoint::is_foreign(&binding, &target(n)))
    };
    assert_eq!(foreign(&[]), [true, true]);
    assert_eq!(foreign(&[(checkpoint::ANNOTATION, &empty)]), [true, true]);
    assert_eq!(foreign(&[(checkpoint::ANNOTATION, &filled)]), [false, false]);
    assert_eq!(foreign(&[(checkpoint::ANNOTATION, ""), (checkpoint::FOREIGN, "10.0.1.2:8080")]), [false, true]);
}

#[test]
fn a_tainted_node_answers_on_its_node_port_and_is_needed_for_its_local_pods() {
    let mut world = World::new(json!({"targetType": "instance"}));
    world.node("a", json!({"spec": {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}}));
    world.pod(1, json!({}));
    world.slice(&[(1, json!({}))]);
    assert!(world.targets().is_empty());
    assert!(world.node_leftover(30099).is_none());
    assert!(!world.node_leftover(30080).unwrap().has_local_pods);
    world.service(json!({"externalTrafficPolicy": "Local"}));
    assert!(world.node_leftover(30080).unwrap().has_local_pods);
    world.slice(&[(1, json!({"ready": false, "terminating": true}))]);
    assert!(!world.node_leftover(30080).unwrap().has_local_pods);
}

#[test]
fn nodes_replace_no_foreign_target_while_their_service_has_no_endpoint() {
    let mut world = World::new(json!({"targetType": "instance"}));
    let foreign = TargetId { id: "i-other".into(), port: 80, quic_server_id: None };
    let held = |world: &World| {
        let registered =
            Registered::from([(foreign.clone(), TargetOrigin { foreign: true, ..TargetOrigin::default() })]);
        let wanted = world.resolve().unwrap().targets;
        let mut diff = TargetDiff::new(&wanted, &registered);
        let leftovers = Leftover::among(&diff.remove, &registered, &world.binding(), &world.cluster, &world.settings);
        let unused =
            TargetHealth { target: foreign.in_zone(None), state: TargetState::Unused, reason: None, description: None };
        diff.hold(&leftovers, &wanted, &[].into(), &Health::new(vec![unused]));
        diff.held.contains(&foreign)
    };
    assert!(held(&world));
    world.slice(&[(1, json!({}))]);
    assert!(!held(&world));
}
