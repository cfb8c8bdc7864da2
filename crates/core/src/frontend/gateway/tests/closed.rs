//! Each field of the configuration kinds either restricts nothing, or has a golden case in which it fails closed.

use std::collections::BTreeSet;
use std::fs;

use schemars::JsonSchema;

use crate::api::gateway::{
    ListenerConfiguration, ListenerRuleConfigurationSpec, LoadBalancerConfigurationSpec, RuleAction, RuleCondition,
};
use crate::generated::project_path;

/// The field, its case, and how the line of that case's outcome begins which shows that nothing opens.
const RESTRICTING: &[(&str, &str, &str)] = &[
    ("scheme", "kept-restrictions", "  Warning on Gateway default/main: no LoadBalancerConfiguration states a scheme"),
    ("sourceRanges", "closed-sources", "  Error on TCPRoute default/blind:"),
    ("securityGroupPrefixes", "closed-sources", "  Error on Gateway default/no-lists:"),
    ("securityGroups", "closed-sources", "  Error on Gateway default/no-groups:"),
    ("disableSecurityGroup", "closed-sources", "  Error on Gateway default/no-groups:"),
    ("wafV2", "closed-web-acl", "  Error on Gateway default/nlb:"),
    ("protocolPort", "closed-client-certificates", "  Error on Gateway default/wrong-protocol:"),
    ("mutualAuthentication", "closed-client-certificates", "  Error on Gateway default/http:"),
    ("authenticateCognitoConfig", "closed-login", "  Error on HTTPRoute default/cognito:"),
    ("authenticateOIDCConfig", "closed-login", "  Error on HTTPRoute default/oidc:"),
    ("jwtValidationConfig", "closed-login", "  Error on HTTPRoute default/jwt:"),
    ("type", "closed-filters", "  Error on HTTPRoute default/bare:"),
    ("sourceIPConfig", "closed-filters", "  Error on HTTPRoute default/no-match:"),
    ("matchIndexes", "closed-filters", "  Error on HTTPRoute default/from-one:"),
    // Of the Gateway API's own kinds.
    ("validation", "closed-client-certificates", "  Error on Gateway default/validation:"),
    ("perPort", "closed-client-certificates", "  Error on Gateway default/per-port:"),
    ("extensionRef", "closed-filters", "      rule of mistyped: path /mistyped | /mistyped/* -> respond 500"),
    ("allowedRoutes", "tenants", "  Warning on HTTPRoute a-b/paused:"),
    ("allowedListeners", "listeners", "  Warning on ListenerSet guest/extra:"),
];

const HARMLESS: &[&str] = &[
    "actions",
    "alpnPolicy",
    "certificates",
    "conditions",
    "customerOwnedIpv4Pool",
    "defaultCertificate",
    "defaultTargetGroupConfiguration",
    "enableICMP",
    "enforceSecurityGroupInboundRulesOnPrivateLinkTraffic",
    "field",
    "fixedResponseConfig",
    "forwardConfig",
    "ipAddressType",
    "ipv4IPAMPoolId",
    "listenerAttributes",
    "listenerConfigurations",
    "loadBalancerAttributes",
    "loadBalancerName",
    "loadBalancerSubnets",
    "loadBalancerSubnetsSelector",
    "manageBackendSecurityGroupRules",
    "mergingMode",
    "minimumLoadBalancerCapacity",
    "quicEnabled",
    "redirectConfig",
    "shieldConfiguration",
    "sslPolicy",
    "tags",
    "targetGroupStickiness",
];

fn fields_of<T: JsonSchema>() -> Vec<String> {
    schemars::schema_for!(T).as_value()["properties"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn every_field_is_harmless_or_has_a_case() {
    let fields = [
        fields_of::<LoadBalancerConfigurationSpec>(),
        fields_of::<ListenerConfiguration>(),
        fields_of::<ListenerRuleConfigurationSpec>(),
        fields_of::<RuleAction>(),
        fields_of::<RuleCondition>(),
    ];
    let known: BTreeSet<&str> = RESTRICTING.iter().map(|(field, ..)| *field).chain(HARMLESS.iter().copied()).collect();
    let unknown: Vec<&String> = fields.iter().flatten().filter(|field| !known.contains(field.as_str())).collect();
    assert!(unknown.is_empty(), "say whether {unknown:?} restrict access, and if so, add a case that fails closed");
}

#[test]
fn every_restricting_field_fails_closed() {
    for (field, case, proof) in RESTRICTING {
        let read = |end| fs::read_to_string(project_path(&format!("tests/golden/gateway/{case}.{end}"))).unwrap();
        assert!(read("yaml").contains(&format!("{field}:")), "the case {case} does not use {field}");
        assert!(read("txt").lines().any(|line| line.starts_with(proof)), "{field}: {case}.txt has no line {proof:?}");
    }
}
