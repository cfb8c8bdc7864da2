//! kube's `Api` over objects that stay JSON text until their reader decodes them.
//!
//! With a typed `Api`, one object that does not decode fails its whole list, and all of kube's generic code is
//! compiled once for each kind.

use std::borrow::Cow;

use kube::api::{ApiResource, DeleteParams, ListParams, ObjectList, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{DynamicResourceScope, ObjectMeta};
use kube::{Api, Client};
use lbc_core::cluster::{ResourceVersion, decode};
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::ApiError;
use super::client::with_deadline;

/// kube holds a page in memory, up to three times over, before it hands out the first object.
pub(super) const PAGE_SIZE: u32 = 100;

/// An object of any kind, of which only the identity and the resource version have been read.
#[derive(Clone)]
pub struct RawObject {
    meta: ObjectMeta,
    json: Box<RawValue>,
}

impl RawObject {
    pub fn encode(manifest: &impl Serialize) -> Result<Self, ApiError> {
        serde_json::value::to_raw_value(manifest).and_then(Self::from_json).map_err(ApiError::other)
    }

    fn from_json(json: Box<RawValue>) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Identified {
            metadata: Identity,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            namespace: Option<String>,
            name: Option<String>,
            uid: Option<String>,
            resource_version: Option<String>,
        }
        let Identity { namespace, name, uid, resource_version } =
            serde_json::from_str::<Identified>(json.get())?.metadata;
        Ok(Self { meta: ObjectMeta { namespace, name, uid, resource_version, ..ObjectMeta::default() }, json })
    }

    pub fn json(&self) -> &str {
        self.json.get()
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        decode(self.json()).map_err(ApiError::other)
    }

    pub(super) fn object_ref(&self, kind: Kind) -> ObjectRef {
        ObjectRef {
            kind,
            namespace: self.meta.namespace.clone().unwrap_or_default(),
            name: self.meta.name.clone().unwrap_or_default(),
            uid: self.meta.uid.clone().unwrap_or_default(),
        }
    }

    pub(super) fn version(&self) -> ResourceVersion {
        let number = self.meta.resource_version.as_ref().and_then(|version| version.parse().ok());
        ResourceVersion(number.unwrap_or_default())
    }
}

/// Without the text, which may be a Secret's.
impl std::fmt::Debug for RawObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RawObject").field("name", &self.meta.name).finish_non_exhaustive()
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(Box::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Serialize for RawObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl kube::Resource for RawObject {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

/// The objects of one kind. Every call has a deadline.
pub struct RawApi(pub(super) Api<RawObject>);

impl RawApi {
    /// In all namespaces, if `namespace` is empty.
    pub fn new(client: &Client, kind: Kind, namespace: &str) -> Self {
        let (api_version, name, plural) = kind.api();
        let resource = ApiResource {
            group: kind.group().into(),
            version: api_version.rsplit_once('/').map_or(api_version, |(_, version)| version).into(),
            api_version: api_version.into(),
            kind: name.into(),
            plural: plural.into(),
        };
        Self::of_resource(client, &resource, if kind.is_namespaced() { namespace } else { "" })
    }

    /// For what has no [`Kind`].
    pub fn of_resource(client: &Client, resource: &ApiResource, namespace: &str) -> Self {
        if namespace.is_empty() {
            Self(Api::all_with(client.clone(), resource))
        } else {
            Self(Api::namespaced_with(client.clone(), namespace, resource))
        }
    }

    pub async fn get(&self, name: &str) -> Result<Option<RawObject>, ApiError> {
        with_deadline(self.0.get_opt(name)).await
    }

    pub(super) async fn page(&self, params: &ListParams) -> Result<ObjectList<RawObject>, ApiError> {
        with_deadline(self.0.list(params)).await
    }

    /// Reads all pages, and keeps what `read` makes of each object.
    pub async fn list<T>(&self, read: impl Fn(&RawObject) -> Result<T, ApiError>) -> Result<Vec<T>, ApiError> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        let mut all = Vec::new();
        loop {
            let page = self.page(&params).await?;
            for object in &page.items {
                all.push(read(object)?);
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(all);
            }
        }
    }

    pub async fn create(&self, object: &RawObject) -> Result<RawObject, ApiError> {
        with_deadline(self.0.create(&PostParams::default(), object)).await
    }

    pub async fn replace(&self, name: &str, object: &RawObject) -> Result<RawObject, ApiError> {
        with_deadline(self.0.replace(name, &PostParams::default(), object)).await
    }

    pub(super) async fn patch(&self, name: &str, patch: &Patch<Value>) -> Result<RawObject, ApiError> {
        with_deadline(self.0.patch(name, &PatchParams::default(), patch)).await
    }

    pub(super) async fn patch_status(&self, name: &str, patch: &Patch<Value>) -> Result<RawObject, ApiError> {
        with_deadline(self.0.patch_status(name, &PatchParams::default(), patch)).await
    }

    /// An object that is gone is no error. One with another `uid` is a conflict.
    pub async fn delete(&self, name: &str, uid: Option<&str>) -> Result<(), ApiError> {
        let preconditions = uid.map(|uid| Preconditions { uid: Some(uid.into()), resource_version: None });
        let params = DeleteParams { preconditions, ..DeleteParams::default() };
        with_deadline(self.0.delete_opt(name, &params)).await?;
        Ok(())
    }
}
