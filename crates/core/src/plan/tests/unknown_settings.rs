//! What a newer upstream has set survives, or the change that would lose it is held.

use super::*;

fn check(client: &str) -> Option<MutualTls> {
    let filter = IdentityFilter {
        field: "subject-cn".into(),
        action: "accept".into(),
        match_type: "exact".into(),
        value: client.into(),
    };
    Some(MutualTls::Verify {
        trust_store_arn: "arn:store".into(),
        ignore_expiry: false,
        advertise_ca_names: false,
        identity_filters: vec![filter],
    })
}

fn tls(ports: &[u16]) -> Stack {
    let mut stack = nlb(&ports.iter().map(|port| (*port, "blue")).collect::<Vec<_>>());
    stack.balancers[0].listeners.iter_mut().for_each(|listener| listener.spec.protocol = Protocol::Tls);
    stack
}

impl Account {
    /// What another controller has deployed and then changed, without a memory.
    fn taken_over(stack: &Stack, change: impl FnOnce(&mut Vec<ObservedListener>)) -> Self {
        let mut account = Self::with(stack);
        change(&mut account.state.observed.balancers[0].listeners);
        account.state.memory = Memory::default();
        account
    }

    fn checking(ports: &[u16]) -> Self {
        Self::taken_over(&tls(ports), |listeners| {
            listeners
                .iter_mut()
                .for_each(|live| live.listener.spec.mutual_tls = check(&live.listener.spec.port.to_string()));
        })
    }

    #[track_caller]
    fn assert_holds(&mut self, stack: &Stack, members: &[&str]) {
        self.deploy(stack);
        assert_eq!((self.writes(), self.told(Code::UnknownSetting)), (Vec::new(), members.to_vec()));
    }

    /// Of the listeners that the last deployment created.
    fn new_checks(&self) -> Vec<Option<MutualTls>> {
        let of = |(write, _): &(Write, Observed)| match write {
            Write::CreateListener { spec, .. } => Some(spec.mutual_tls.clone()),
            _ => None,
        };
        self.history.iter().filter_map(of).collect()
    }
}

#[test]
fn an_nlbs_mutual_tls_is_taken_over_without_a_write() {
    let mut account = Account::checking(&[443]);
    account.deploy(&tls(&[443]));
    assert_eq!((account.writes().len(), account.told(Code::RestrictionKept)), (0, vec!["web"]));
}

#[test]
fn it_passes_with_its_filters_to_another_port_or_load_balancer() {
    let mut namesake = tls(&[443]);
    namesake.balancers[0].spec.scheme = Scheme::InternetFacing;
    namesake.balancers[0].named_by_user = true;
    for successor in [tls(&[8443]), tls(&[443, 8443]), public(tls(&[443])), public(tls(&[8443])), namesake] {
        for crash_at in 1..8 {
            let mut account = Account::checking(&[443]);
            account.deploy_with_crash(&successor, crash_at);
            let checks = account.new_checks();
            assert!(!checks.is_empty() && checks.iter().all(|one| *one == check("443")), "{checks:?}");
        }
    }
}

#[test]
fn it_returns_with_its_port_and_ends_when_aws_has_it_off() {
    let mut account = Account::checking(&[443, 444]);
    account.deploy(&tls(&[444]));
    account.restart();
    account.deploy(&tls(&[443, 444]));
    assert_eq!(account.new_checks(), [check("443")]);

    for live in &mut account.state.observed.balancers[0].listeners {
        live.listener.spec.mutual_tls = Some(MutualTls::Off);
    }
    account.deploy(&tls(&[443, 445]));
    assert_eq!(account.new_checks(), [None]);
}

#[test]
fn its_memory_goes_with_the_stack() {
    let mut account = Account::checking(&[443]);
    account.deploy(&tls(&[443]));
    assert_eq!(account.state.memory.client_checks.len(), 1);
    account.deploy(&group_stack(&[]));
    assert!(account.state.memory.client_checks.is_empty());
}

#[test]
fn a_change_that_cannot_carry_it_is_held() {
    for plain in [nlb(&[(443, "blue")]), nlb(&[(8443, "blue")]), public(nlb(&[(443, "blue")]))] {
        Account::checking(&[443]).assert_holds(&plain, &["web"]);
    }
    Account::checking(&[443, 444]).assert_holds(&tls(&[8443, 8444]), &["web"]);
}

#[test]
fn an_unknown_part_of_a_rule_holds_its_member_alone_until_that_leaves() {
    const ADMIN: MemberSpec = ("admin", &[("/admin", "blue")]);
    let parts: [fn(&mut RuleSpec); 2] = [
        |rule| rule.conditions.push(Condition::Unknown("country".into())),
        |rule| rule.actions = Action::Unknown("authenticate-passkey, forward".into()).into(),
    ];
    for add in parts {
        let mut account = Account::taken_over(&group_stack(&[ADMIN, WEB]), |live| add(&mut live[0].rules[0].spec));
        let rule = account.rules()[0].clone();
        account.assert_holds(&group_stack(&[ADMIN, WEB]), &["admin"]);
        account.assert_holds(&group_stack(&[("admin", &[("/staff", "blue")]), WEB]), &["admin"]);
        account.deploy(&group_stack(&[ADMIN, GREEN_WEB]));
        assert_eq!((account.rules()[0].clone(), account.rules().len()), (rule, 2));
        assert!(account.writes().contains(&"ModifyRule".into()));
        account.deploy(&group_stack(&[GREEN_WEB]));
        assert_eq!(account.rules().len(), 1);
    }
}

#[test]
fn an_unknown_part_of_a_listener_holds_its_members() {
    let parts: [fn(&mut ListenerSpec); 2] = [
        |listener| listener.mutual_tls = Some(MutualTls::Unknown("optional".into())),
        |listener| listener.default_actions = Action::Unknown("challenge".into()).into(),
    ];
    for add in parts {
        for edited in [group_stack(&[GREEN_WEB]), on_port(group_stack(&[WEB]), 81), public(group_stack(&[WEB]))] {
            let mut account = Account::taken_over(&group_stack(&[WEB]), |live| add(&mut live[0].listener.spec));
            account.assert_holds(&edited, &["web"]);
        }
    }
}

#[test]
fn an_nlbs_rule_outlives_edits_and_holds_a_move() {
    let mut account = Account::taken_over(&nlb(&[(80, "blue")]), |live| {
        let conditions = vec![Condition::Unknown("source-ip".into())];
        let spec =
            RuleSpec { conditions, transforms: Vec::new(), actions: live[0].listener.spec.default_actions.clone() };
        live[0].rules.push(Rule { arn: "arn/rule/ipv6".into(), priority: 1, spec });
    });
    account.deploy(&nlb(&[(80, "green")]));
    assert_eq!((account.rules().len(), account.told(Code::Inherited)), (1, vec!["web"]));
    assert_eq!(account.state.observed.target_groups.len(), 2);
    account.assert_holds(&nlb(&[(81, "green")]), &["web"]);
    account.assert_holds(&public(nlb(&[(80, "green")])), &["web"]);
}

#[test]
fn a_target_group_with_keys_for_quic_is_not_replaced() {
    let quic = |backend| {
        let mut stack = nlb(&[(443, backend)]);
        stack.target_groups[0].spec.protocol = Protocol::Quic;
        stack
    };
    let mut account = Account::with(&quic("blue"));
    account.state.observed.target_groups[0].encrypts_connection_ids = true;
    account.assert_holds(&quic("blue"), &[]);
    account.assert_holds(&quic("green"), &["web"]);
}

#[test]
fn secondary_addresses_are_never_lowered() {
    let stack = with_attribute(nlb(&[(80, "blue")]), "secondary_ips.auto_assigned.per_subnet", "2");
    let mut account = Account::with(&stack);
    account.deploy(&nlb(&[(80, "blue")]));
    assert_eq!((account.writes().len(), account.told(Code::AttributeKept)), (0, vec!["web"]));
}

#[test]
fn a_move_to_another_stack_is_refused_to_the_member_whose_setting_it_would_lose() {
    const ADMIN: MemberSpec = ("admin", &[("/admin", "blue")]);
    let loss = |account: &Account, name| {
        let loss = account.state.loss_in_a_move(&StackId::of_group("shop"), &member(name), &StackId::of_group("new"));
        loss.map(|loss| loss.message)
    };
    let mut account = Account::checking(&[443]);
    assert!(loss(&account, "web").unwrap().contains("would lose the mutual TLS on listener TLS:443"));
    account.deploy(&tls(&[443]));
    assert_eq!((loss(&account, "web").is_some(), loss(&account, "neighbour")), (true, None));
    assert_eq!(loss(&Account::with(&tls(&[443])), "web"), None);

    let mut account = Account::with(&group_stack(&[ADMIN, WEB]));
    account.rules()[0].spec.conditions.push(Condition::Unknown("country".into()));
    assert_eq!((loss(&account, "admin").is_some(), loss(&account, "web")), (true, None));
}
