//! Reads from the API server that need no caches.

use kube::Client;
use kube::api::ListParams;
use lbc_core::cluster::{AnyObject, Cluster, Meta, Node, Unreadable};
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde::de::DeserializeOwned;

use super::client::with_deadline;
use super::{ApiError, RawApi, RawObject};

/// Whether an object of the kinds that we read could have this name. Any other must not become part of a request.
pub fn is_name(name: &str) -> bool {
    name.len() <= 253
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

/// Reads one object, if it exists.
pub async fn get<T: DeserializeOwned>(
    client: &Client,
    kind: Kind,
    namespace: &str,
    name: &str,
) -> Result<Option<T>, ApiError> {
    if !is_name(name) {
        return Ok(None);
    }
    let object = RawApi::new(client, kind, namespace).get(name).await?;
    object.map(|object| object.decode()).transpose()
}

/// Reads what has no [`Kind`].
pub async fn get_path(client: &Client, path: &str) -> Result<serde_json::Value, ApiError> {
    let request = http::Request::get(path).body(Vec::new()).map_err(ApiError::other)?;
    with_deadline(client.request(request)).await
}

/// Whether an object's deletion is part of that of its CRD. False if the caller's role does not let it find out.
pub async fn is_deleted_with_its_crd(client: &Client, kind: Kind, object: &Meta) -> Result<bool, ApiError> {
    let crd = match get_crd(client, kind).await {
        Err(error) if error.is_forbidden() || error.is_not_found() => return Ok(false),
        found => found?,
    };
    let began = crd["metadata"]["deletionTimestamp"].as_str().and_then(|text| text.parse().ok());
    Ok(began.is_some() && object.deleted >= began)
}

/// Whether a kind's CRD is gone or going. False if the caller's role does not let it find out.
pub async fn is_crd_deleted(client: &Client, kind: Kind) -> Result<bool, ApiError> {
    match get_crd(client, kind).await {
        Ok(crd) => Ok(crd["metadata"]["deletionTimestamp"].is_string()),
        Err(error) if error.is_not_found() => Ok(true),
        Err(error) if error.is_forbidden() => Ok(false),
        Err(error) => Err(error),
    }
}

pub async fn get_crd(client: &Client, kind: Kind) -> Result<serde_json::Value, ApiError> {
    get_path(client, &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", kind.resource())).await
}

/// What the caches would hold, read once.
#[derive(Default)]
pub struct ClusterListing {
    /// An object that does not decode is among its unreadable ones.
    pub cluster: Cluster,
    /// The kinds that the cluster has a definition of. The others have no objects.
    pub listed_kinds: Vec<Kind>,
}

pub async fn list_cluster(
    client: &Client,
    kinds: &[Kind],
    namespace: Option<&str>,
) -> Result<ClusterListing, ApiError> {
    let lists = kinds.iter().map(|&kind| list(client, kind, namespace.unwrap_or_default()));
    let mut listing = ClusterListing::default();
    for (&kind, objects) in kinds.iter().zip(futures::future::try_join_all(lists).await?) {
        let Some(objects) = objects else { continue };
        listing.listed_kinds.push(kind);
        objects.into_iter().for_each(|object| object.add_to(&mut listing.cluster));
    }
    Ok(listing)
}

/// Adds the objects of one kind. An empty `namespace` means all.
pub async fn list_into(client: &Client, kind: Kind, namespace: &str, cluster: &mut Cluster) -> Result<(), ApiError> {
    list(client, kind, namespace).await?.into_iter().flatten().for_each(|object| object.add_to(cluster));
    Ok(())
}

/// Reads these kinds once. A kind without a CRD has no objects; an object that does not decode is an error.
pub async fn snapshot(client: &Client, kinds: &[Kind], namespace: Option<&str>) -> Result<Cluster, ApiError> {
    let cluster = list_cluster(client, kinds, namespace).await?.cluster;
    match cluster.unreadable.first_key_value() {
        Some((object, Unreadable { cause, .. })) => {
            Err(ApiError { status: None, message: format!("cannot read {object}: {cause}") })
        }
        None => Ok(cluster),
    }
}

enum ListedObject {
    Decoded(AnyObject),
    Unreadable(ObjectRef, Unreadable),
}

impl ListedObject {
    fn add_to(self, cluster: &mut Cluster) {
        match self {
            Self::Decoded(object) => drop(cluster.put(object)),
            Self::Unreadable(object, unreadable) => drop(cluster.unreadable.insert(object, unreadable)),
        }
    }
}

/// `None` for a kind without a CRD.
async fn list(client: &Client, kind: Kind, namespace: &str) -> Result<Option<Vec<ListedObject>>, ApiError> {
    let decode = |raw: &RawObject| {
        Ok(match AnyObject::decode(kind, raw.json()) {
            Ok(object) => ListedObject::Decoded(object),
            Err(error) => ListedObject::Unreadable(raw.object_ref(kind), Unreadable::new(raw.json(), &error)),
        })
    };
    let error = match RawApi::new(client, kind, namespace).list(decode).await {
        Ok(objects) => return Ok(Some(objects)),
        Err(error) => reveal_missing_crd(client, kind, error).await,
    };
    if error.is_not_found() { Ok(None) } else { Err(error) }
}

/// RBAC is checked before existence, so a list may be forbidden although its kind has no CRD. That becomes "not found".
pub(super) async fn reveal_missing_crd(client: &Client, kind: Kind, error: ApiError) -> ApiError {
    if !error.is_forbidden() || kind.group().is_empty() {
        return error;
    }
    let (api_version, _, plural) = kind.api();
    match with_deadline(client.list_api_group_resources(api_version)).await {
        Err(no_group) if no_group.is_not_found() => no_group,
        Ok(group) if !group.resources.iter().any(|resource| resource.name == plural) => {
            ApiError { status: Some(404), ..error }
        }
        _ => error,
    }
}

/// The first few nodes, for finding out where the cluster runs.
pub async fn some_nodes(client: &Client) -> Result<Vec<Node>, ApiError> {
    let api = RawApi::new(client, Kind::Node, "");
    let any = ListParams::default().limit(10);
    // Fargate and hybrid nodes are no EC2 instances; a large cluster's first page might hold nothing else.
    let on_ec2 = any.clone().labels("eks.amazonaws.com/compute-type notin (fargate,hybrid)");
    let mut page = api.page(&on_ec2).await?;
    if page.items.is_empty() {
        page = api.page(&any).await?;
    }
    page.items.iter().map(RawObject::decode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_would_alter_a_path_or_a_selector_is_no_name() {
        assert!(is_name("oidc.v2-a"));
        assert!(!["", "..", "a/b", "a,b=c", "é"].into_iter().any(is_name));
    }
}
