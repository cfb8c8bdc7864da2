//! The part of the Gateway API (`gateway.networking.k8s.io`) that the controller reads and writes.
//!
//! Its closed sets stay strings, so that a value from a later release refuses one field and not the whole object.
//! A file has not been through the API server, so no default is taken for granted.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Serialize};

use super::declare::record;
use super::schema;

record! {
    pub struct Reference {
        group?: Option<String>,
        kind?: Option<String>,
        namespace?: Option<String>,
        name: String,
    }

    /// Something of which only the presence counts.
    pub struct Opaque {}

    pub struct GatewayClassSpec {
        controller_name: String,
        parameters_ref?: Option<Reference>,
    }

    pub struct GatewaySpec {
        gateway_class_name: String,
        listeners: Vec<Listener>,
        infrastructure?: Infrastructure,
        allowed_listeners?: Allowed,
        addresses?: Vec<RequestedAddress>,
        tls?: GatewayTls,
    }

    pub struct RequestedAddress {
        value?: String,
    }

    #[derive(Default)]
    pub struct GatewayTls {
        frontend?: FrontendTls,
        backend?: Option<Opaque>,
    }

    #[derive(Default)]
    pub struct FrontendTls {
        default?: ClientTls,
        per_port?: Vec<PortTls>,
    }

    pub struct PortTls {
        port: u16,
        tls?: ClientTls,
    }

    #[derive(Default)]
    pub struct ClientTls {
        validation?: Option<ClientValidation>,
    }

    pub struct ClientValidation {
        mode?: String,
    }

    pub struct ListenerSetSpec {
        parent_ref: Reference,
        listeners: Vec<Listener>,
    }

    #[derive(Default)]
    pub struct Infrastructure {
        labels?: BTreeMap<String, String>,
        annotations?: BTreeMap<String, String>,
        parameters_ref?: Option<Reference>,
    }

    pub struct Listener {
        name: String,
        hostname?: Option<String>,
        port: u16,
        protocol: String,
        tls?: ListenerTls,
        allowed_routes?: Allowed,
    }

    #[derive(Default)]
    pub struct ListenerTls {
        mode?: String,
        certificate_refs?: Vec<Reference>,
        /// Where the experimental channel had client certificates before v1.4.
        frontend_validation?: Option<Opaque>,
    }

    #[derive(Default)]
    pub struct Allowed {
        namespaces?: AllowedNamespaces,
        kinds?: Vec<GroupKind>,
    }

    #[derive(Default)]
    pub struct AllowedNamespaces {
        from?: Option<String>,
        #[schemars(schema_with = "schema::label_selector")]
        selector?: Option<LabelSelector>,
    }

    pub struct GroupKind {
        group?: Option<String>,
        kind: String,
    }

    /// All five kinds of route have a part of this shape.
    pub struct RouteSpec {
        parent_refs?: Vec<ParentReference>,
        hostnames?: Vec<String>,
        rules?: Option<Vec<RouteRule>>,
    }

    pub struct ParentReference {
        #[serde(flatten)]
        target: Reference,
        section_name?: Option<String>,
        port?: Option<u16>,
    }

    #[derive(Default)]
    pub struct RouteRule {
        matches?: Vec<RouteMatch>,
        filters?: Vec<Filter>,
        backend_refs?: Vec<BackendReference>,
        timeouts?: Option<Opaque>,
        retry?: Option<Opaque>,
        session_persistence?: Option<Opaque>,
    }

    #[derive(Default)]
    pub struct RouteMatch {
        path?: PathMatch,
        headers?: Vec<NamedMatch>,
        query_params?: Vec<NamedMatch>,
        #[schemars(schema_with = "schema::anything")]
        method?: Option<MethodMatch>,
    }

    #[derive(Default)]
    pub struct PathMatch {
        #[serde(rename = "type")]
        kind?: Option<String>,
        value?: Option<String>,
    }

    pub struct NamedMatch {
        #[serde(rename = "type")]
        kind?: Option<String>,
        name: String,
        value: String,
    }

    pub struct GrpcMethod {
        #[serde(rename = "type")]
        kind?: Option<String>,
        service?: Option<String>,
        method?: Option<String>,
    }

    pub struct Filter {
        #[serde(rename = "type")]
        kind: String,
        request_redirect?: Option<RedirectFilter>,
        url_rewrite?: Option<RewriteFilter>,
        extension_ref?: Option<Reference>,
    }

    pub struct RedirectFilter {
        scheme?: Option<String>,
        hostname?: Option<String>,
        path?: PathModifier,
        port?: Option<u16>,
        status_code?: Option<u16>,
    }

    pub struct RewriteFilter {
        hostname?: Option<String>,
        path?: PathModifier,
    }

    #[derive(Default)]
    pub struct PathModifier {
        replace_full_path?: Option<String>,
        replace_prefix_match?: Option<String>,
    }

    pub struct BackendReference {
        #[serde(flatten)]
        target: Reference,
        port?: Option<u16>,
        weight?: Option<i32>,
        filters?: Vec<Filter>,
    }

    pub struct ReferenceGrantSpec {
        from: Vec<GrantSource>,
        to: Vec<GrantTarget>,
    }

    pub struct GrantSource {
        group?: String,
        kind: String,
        namespace: String,
    }

    pub struct GrantTarget {
        group?: String,
        kind: String,
        name?: String,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        kind: String,
        status: String,
        reason?: String,
        #[serde(default)]
        message: String,
        observed_generation?: Option<i64>,
        last_transition_time?: String,
    }

    #[derive(Default)]
    pub struct GatewayClassStatus {
        conditions?: Vec<Condition>,
    }

    /// Of a Gateway or a ListenerSet.
    #[derive(Default)]
    pub struct GatewayStatus {
        addresses?: Vec<GatewayAddress>,
        conditions?: Vec<Condition>,
        #[serde(default)]
        listeners: Vec<ListenerStatus>,
        attached_listener_sets?: Option<i32>,
    }

    pub struct GatewayAddress {
        #[serde(rename = "type")]
        kind?: String,
        value: String,
    }

    pub struct ListenerStatus {
        name: String,
        #[serde(default)]
        supported_kinds: Vec<GroupKind>,
        #[serde(default)]
        attached_routes: i32,
        conditions?: Vec<Condition>,
    }

    #[derive(Default)]
    pub struct RouteStatus {
        #[serde(default)]
        parents: Vec<RouteParentStatus>,
    }

    pub struct RouteParentStatus {
        parent_ref: ParentReference,
        controller_name: String,
        #[serde(default)]
        conditions: Vec<Condition>,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MethodMatch {
    Http(String),
    Grpc(GrpcMethod),
}

impl Reference {
    /// The namespace and name that it means, in an object of the namespace `home`.
    pub fn locate<'a>(&'a self, home: &'a str) -> (&'a str, &'a str) {
        (self.namespace.as_deref().unwrap_or(home), &self.name)
    }
}
