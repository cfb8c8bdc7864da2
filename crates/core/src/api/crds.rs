//! Generates the CRDs. Their files live in the chart, which must be self-contained, and `crds/` links to them.

use k8s_openapi::{NamespaceResourceScope, Resource};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::accelerator::GlobalAccelerator;
use super::gateway::{ListenerRuleConfiguration, LoadBalancerConfiguration, TargetGroupConfiguration};
use super::{ALBTargetControlConfig, IngressClassParams, TargetGroupBinding, auto_mode, gateway_api as standard};
use crate::diagnostic::Kind;
use crate::generated::assert_current;

/// A column of `kubectl get`: its heading, its JSON path, and its priority (above 0 it needs `-o wide`).
type Column = (&'static str, &'static str, u8);

const BINDING_COLUMNS: &[Column] = &[
    ("SERVICE-NAME", ".spec.serviceRef.name", 0),
    ("SERVICE-PORT", ".spec.serviceRef.port", 0),
    ("TARGET-TYPE", ".spec.targetType", 0),
    ("ARN", ".spec.targetGroupARN", 1),
    ("NAME", ".spec.targetGroupName", 2),
];
const CLASS_COLUMNS: &[Column] = &[
    ("GROUP-NAME", ".spec.group.name", 0),
    ("SCHEME", ".spec.scheme", 0),
    ("IP-ADDRESS-TYPE", ".spec.ipAddressType", 0),
];
const ACCELERATOR_COLUMNS: &[Column] = &[
    ("ACCELERATOR-NAME", ".spec.name", 0),
    ("DNS-NAME", ".status.dnsName", 0),
    ("STATUS", ".status.status", 0),
    ("ARN", ".status.acceleratorARN", 1),
];

struct Crd {
    name: String,
    spec: Value,
}

impl Crd {
    fn of<K: Resource<Scope: 'static> + JsonSchema>(columns: &[Column]) -> Self {
        let schema = schema_of::<K>();
        let subresources = if schema["properties"]["status"].is_null() { json!({}) } else { json!({"status": {}}) };
        let namespaced = std::any::TypeId::of::<K::Scope>() == std::any::TypeId::of::<NamespaceResourceScope>();
        let mut columns: Vec<_> = columns.iter().map(printer_column).collect();
        columns.push(json!({"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
        let spec = json!({
            "group": K::GROUP,
            "scope": if namespaced { "Namespaced" } else { "Cluster" },
            "names": {
                "kind": K::KIND,
                "listKind": format!("{}List", K::KIND),
                "plural": K::URL_PATH_SEGMENT,
                "singular": K::URL_PATH_SEGMENT.trim_end_matches('s'),
            },
            "versions": [{
                "name": K::VERSION,
                "served": true,
                "storage": true,
                "subresources": subresources,
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema},
            }],
        });
        Self { name: format!("{}.{}", K::URL_PATH_SEGMENT, K::GROUP), spec }
    }

    /// Also serves an older version, which is the stored one after `edit`.
    fn with_older(mut self, name: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let mut version = self.spec["versions"][0].clone();
        version["name"] = name.into();
        version["storage"] = false.into();
        edit(&mut version);
        self.spec["versions"].as_array_mut().unwrap().push(version);
        self
    }

    fn with_deprecated_beta(self) -> Self {
        self.with_older("v1beta1", |version| {
            version["deprecated"] = true.into();
            version["deprecationWarning"] = "write apiVersion gateway.k8s.aws/v1, which has the same fields".into();
        })
    }

    fn check(&self, chart_folder: &str, link_folder: &str) {
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.name},
            "spec": self.spec,
        });
        let text =
            format!("# Generated from crates/core/src/api. Do not edit.\n{}", serde_saphyr::to_string(&crd).unwrap());
        assert_current(&format!("charts/aws-load-balancer-controller/{chart_folder}/{}.yaml", self.name), &text);
        assert_current(&format!("{link_folder}/{}.yaml", self.name), &text);
    }
}

fn printer_column((name, path, priority): &Column) -> Value {
    let mut column = json!({"name": name, "type": "string", "jsonPath": path});
    if *priority > 0 {
        column["priority"] = json!(priority);
    }
    column
}

fn schema_of<K: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(make_structural)).into_generator();
    let mut schema = generator.into_root_schema_for::<K>().to_value();
    for (field, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        schema["properties"][field] = json!({"type": kind});
    }
    schema["properties"]["spec"].as_object_mut().unwrap().remove("default");
    schema
}

/// Reduces a JSON Schema to what Kubernetes takes. No field is nullable, so the API server drops a `null`.
fn make_structural(schema: &mut Schema) {
    schema.remove("title");
    if let Some(Value::Array(types)) = schema.get("type") {
        let kind = types.iter().find(|kind| *kind != "null").cloned();
        schema.insert("type".into(), kind.unwrap());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(format) = schema.get_mut("format").filter(|format| *format == "uint16") {
        *format = "int32".into();
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

fn drop_fields_added_in_beta(version: &mut Value) {
    let parts = &mut version["schema"]["openAPIV3Schema"]["properties"];
    for field in
        ["targetGroupProtocol", "nodeSelector", "ipAddressType", "vpcID", "registerTargetsWithPodAvailabilityZone"]
    {
        parts["spec"]["properties"].as_object_mut().unwrap().remove(field);
    }
    parts["status"]["properties"].as_object_mut().unwrap().remove("conditions");
}

#[test]
fn the_crds_are_current() {
    for crd in [
        Crd::of::<TargetGroupBinding>(BINDING_COLUMNS).with_older("v1alpha1", drop_fields_added_in_beta),
        Crd::of::<IngressClassParams>(CLASS_COLUMNS),
        Crd::of::<ALBTargetControlConfig>(&[
            ("IMAGE", ".spec.image", 0),
            ("DESTINATION", ".spec.destinationAddress", 0),
        ]),
        Crd::of::<GlobalAccelerator>(ACCELERATOR_COLUMNS),
        Crd::of::<LoadBalancerConfiguration>(&[]).with_deprecated_beta(),
        Crd::of::<TargetGroupConfiguration>(&[("SERVICE-NAME", ".spec.targetReference.name", 0)])
            .with_deprecated_beta(),
        Crd::of::<ListenerRuleConfiguration>(&[]).with_deprecated_beta(),
    ] {
        crd.check("crds", "crds");
    }
}

#[test]
fn the_auto_mode_crds_are_current() {
    let mut binding = Crd::of::<auto_mode::TargetGroupBinding>(BINDING_COLUMNS);
    // No webhook fills in an Auto Mode binding.
    binding.spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["required"] =
        json!(["serviceRef", "targetType"]);
    for crd in [binding, Crd::of::<auto_mode::IngressClassParams>(CLASS_COLUMNS)] {
        crd.check("auto-mode", "crds/auto-mode");
    }
}

#[derive(JsonSchema)]
struct SchemaRoot<Spec, Status> {
    #[serde(rename = "spec")]
    _spec: Spec,
    #[serde(rename = "status")]
    _status: Option<Status>,
}

/// A stand-in for one of the Gateway API's own CRDs: the fields that we read are typed, and all others are kept.
fn stand_in<Spec: JsonSchema, Status: JsonSchema>(kind: Kind) -> String {
    fn loosen(schema: &mut Value) {
        let Some(map) = schema.as_object_mut() else { return };
        map.retain(|key, _| !matches!(key.as_str(), "description" | "default"));
        if map.get("type").is_some_and(|kind| kind == "object") && !map.contains_key("additionalProperties") {
            map.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
        }
        map.get_mut("items").into_iter().for_each(loosen);
        map.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten().for_each(|(_, one)| loosen(one));
    }
    let mut schema = schema_of::<SchemaRoot<Spec, Status>>();
    let (_, name, plural) = kind.api();
    loosen(&mut schema);
    schema["properties"]["metadata"] = json!({"type": "object"});
    let version = json!({
        "name": "v1",
        "served": true,
        "storage": true,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema},
    });
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{}", kind.group()),
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for the sandbox"},
        },
        "spec": {
            "group": kind.group(),
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "names": {"kind": name, "plural": plural},
            "versions": [version],
        },
    });
    format!("---\n{crd}\n")
}

#[test]
fn the_stand_ins_for_the_gateway_api_are_current() {
    let mut text = String::from("# Generated from crates/core/src/api, for the sandbox only. Do not edit.\n");
    text += &stand_in::<standard::GatewayClassSpec, standard::GatewayClassStatus>(Kind::GatewayClass);
    text += &stand_in::<standard::GatewaySpec, standard::GatewayStatus>(Kind::Gateway);
    text += &stand_in::<standard::ListenerSetSpec, standard::GatewayStatus>(Kind::ListenerSet);
    text += &stand_in::<standard::ReferenceGrantSpec, standard::Opaque>(Kind::ReferenceGrant);
    let routes = Kind::ROUTES;
    text.extend(routes.map(stand_in::<standard::RouteSpec, standard::RouteStatus>));
    assert_current("crates/sandbox/gateway-api.yaml", &text);
}
