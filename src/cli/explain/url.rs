//! A URL to follow, and the objects that it may lead to.

use lbc_aws::Patterns;
use lbc_core::cluster::{Cluster, Meta, PathType};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::matching::{Request, fits, takes_host};
use lbc_core::settings::Settings;

/// From version 0.22 of external-dns on, and before.
const EXTERNAL_DNS: [&str; 2] = ["external-dns.kubernetes.io/hostname", "external-dns.alpha.kubernetes.io/hostname"];

/// A GET request, and the listener port that it goes to.
#[derive(Clone, Debug)]
pub struct Url {
    pub port: u16,
    pub is_https: bool,
    pub request: Request,
}

impl std::str::FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write it like https://shop.example.com/cart";
        let uri: http::Uri = text.trim().parse().map_err(|_| FORM)?;
        let (host, is_https) = match (uri.host().filter(|host| !host.is_empty()), uri.scheme_str()) {
            (Some(host), Some("http")) => (host, false),
            (Some(host), Some("https")) => (host, true),
            _ => return Err(FORM.into()),
        };
        let stated_port =
            uri.authority().and_then(|authority| authority.as_str().rsplit_once(host)?.1.strip_prefix(':'));
        let port = match stated_port.filter(|port| !port.is_empty()) {
            Some(port) => port.parse().map_err(|_| format!("{port} is not a port"))?,
            None if is_https => 443,
            None => 80,
        };
        let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
        let query =
            pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).map(|(key, value)| (key.into(), value.into()));
        let host = host.trim_end_matches('.').to_lowercase();
        Ok(Self { port, is_https, request: Request { query: query.collect(), ..Request::get(&host, uri.path()) } })
    }
}

impl Url {
    /// The served objects that have its host as their address, or else those that name the host, or else those that
    /// take any host. DNS is not asked, since a record may lead to a CDN or be the very fault.
    pub fn find(
        &self,
        cluster: &Cluster,
        settings: &Settings,
        namespace: Option<&str>,
    ) -> Result<Vec<ObjectRef>, String> {
        let host = &self.request.host;
        let owners = [Kind::Ingress, Kind::Service, Kind::Gateway];
        let owners = owners.into_iter().flat_map(|kind| cluster.metas(kind).map(move |meta| meta.object_ref(kind)));
        let mut served: Vec<_> = owners.chain(cluster.routes().map(|route| route.object_ref())).collect();
        served.retain(|object| namespace.is_none_or(|namespace| namespace == object.namespace));
        served.retain(|object| !frontend::stacks_of(object, cluster, settings).is_empty());
        let those = |test: &dyn Fn(&ObjectRef) -> bool| {
            Some(Vec::from_iter(served.iter().filter(|object| test(object)).cloned())).filter(|found| !found.is_empty())
        };
        let has_address = |object: &ObjectRef| frontend::published(object, cluster).contains(host);
        let names_host = |object: &ObjectRef| self.is_among(&named_hosts(object, cluster));
        if let Some(found) = those(&has_address).or_else(|| those(&names_host)) {
            return Ok(found);
        }
        let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        let unknown = format!("no Ingress, Service, Gateway or route of this controller{place} has the host {host:?}");
        let takes_any = |object: &ObjectRef| takes_any_host(object, cluster) && self.is_asked_for_by(object, cluster);
        let found = those(&takes_any).ok_or(&unknown)?;
        let stacks = |object| frontend::stacks_of(object, cluster, settings);
        if found.iter().all(|object| stacks(object) == stacks(&found[0])) {
            return Ok(found);
        }
        let candidates = lbc_core::binding::some_of(found);
        Err(format!(
            "{unknown}, and these take any host: {candidates}. Name one as KIND/NAME, or narrow the search with -n"
        ))
    }

    /// Whether the object's manifest may mean to serve the request. It needs no build, so it also tells of a held one.
    pub fn is_asked_for_by(&self, object: &ObjectRef, cluster: &Cluster) -> bool {
        let (namespace, name) = (&object.namespace, &object.name);
        match object.kind {
            Kind::Ingress => cluster.ingresses.get(namespace, name).is_some_and(|ingress| {
                let rules = ingress
                    .spec
                    .rules
                    .iter()
                    .filter(|rule| rule.host.is_empty() || self.is_among(&[rule.host.to_string()]));
                let mut paths = rules.flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
                ingress.spec.default_backend.is_some() || paths.any(|path| self.has_path(&path.path, path.path_type))
            }),
            Kind::Service => cluster
                .services
                .get(namespace, name)
                .is_some_and(|one| one.spec.ports.iter().any(|port| port.port == self.port)),
            _ => cluster
                .route(object)
                .is_none_or(|route| route.spec.hostnames.is_empty() || self.is_among(&route.spec.hostnames)),
        }
    }

    /// The same for the part of the manifest that has this field, such as `spec.rules[0].http.paths[1].backend`.
    pub fn is_asked_for_at(&self, object: &ObjectRef, field: &str, cluster: &Cluster) -> bool {
        let ingress = cluster.ingresses.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Ingress);
        let mut indices = field.split(['[', ']']).filter_map(|step| step.parse::<usize>().ok());
        let Some(rule) = ingress.zip(indices.next()).and_then(|(ingress, index)| ingress.spec.rules.get(index)) else {
            return self.is_asked_for_by(object, cluster);
        };
        let path = rule.http.as_ref().zip(indices.next()).and_then(|(http, index)| http.paths.get(index));
        (rule.host.is_empty() || self.is_among(&[rule.host.to_string()]))
            && path.is_none_or(|path| self.has_path(&path.path, path.path_type))
    }

    fn is_among(&self, hosts: &[String]) -> bool {
        takes_host(&Patterns::plain(hosts.iter().map(String::as_str)), &self.request.host)
    }

    fn has_path(&self, path: &str, kind: Option<PathType>) -> bool {
        let asked = &self.request.path;
        let stem = path.trim_end_matches('/');
        match kind {
            Some(PathType::Prefix) => {
                asked.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            _ => path.is_empty() || fits(path, asked),
        }
    }
}

/// In its spec, in its conditions, or for external-dns.
fn named_hosts(object: &ObjectRef, cluster: &Cluster) -> Vec<String> {
    let (namespace, name) = (&object.namespace, &object.name);
    let mut hosts: Vec<String> = match object.kind {
        Kind::Ingress => {
            let ingress = cluster.ingresses.get(namespace, name).into_iter();
            ingress.flat_map(|one| &one.spec.rules).map(|rule| rule.host.to_string()).collect()
        }
        Kind::Gateway => {
            let listeners = cluster.gateways.get(namespace, name).into_iter().flat_map(|one| &one.spec.listeners);
            listeners.filter_map(|listener| listener.hostname.clone()).collect()
        }
        _ => cluster.route(object).map(|route| route.spec.hostnames.clone()).unwrap_or_default(),
    };
    hosts.extend(cluster.meta(object.kind, namespace, name).into_iter().flat_map(annotated_hosts));
    hosts
}

fn annotated_hosts(meta: &Meta) -> Vec<String> {
    let listed = EXTERNAL_DNS.into_iter().filter_map(|key| meta.annotations.get(key)).flat_map(|list| list.split(','));
    let mut hosts: Vec<String> = listed.map(|host| host.trim().trim_end_matches('.').into()).collect();
    for (_, value) in
        meta.annotations.iter().filter(|(key, _)| key.starts_with("alb.ingress.kubernetes.io/conditions."))
    {
        let conditions: serde_json::Value = serde_json::from_str(&value.to_lowercase()).unwrap_or_default();
        let values = crate::cli::connect::each(&conditions)
            .flat_map(|one| crate::cli::connect::each(&one["hostheaderconfig"]["values"]));
        hosts.extend(values.filter_map(|host| Some(host.as_str()?.to_owned())));
    }
    hosts
}

fn takes_any_host(object: &ObjectRef, cluster: &Cluster) -> bool {
    let (namespace, name) = (&object.namespace, &object.name);
    match object.kind {
        Kind::Ingress => cluster.ingresses.get(namespace, name).is_some_and(|ingress| {
            ingress.spec.default_backend.is_some() || ingress.spec.rules.iter().any(|rule| rule.host.is_empty())
        }),
        Kind::HttpRoute | Kind::GrpcRoute => cluster.route(object).is_some_and(|route| route.spec.hostnames.is_empty()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_port_and_the_request() {
        let Url { port, request, .. } = " HTTPS://Shop.example.com.?a=1&b#top".parse().unwrap();
        assert_eq!((port, request.host.as_str(), request.path.as_str()), (443, "shop.example.com", "/"));
        assert_eq!(request.query, [("a".into(), "1".into()), ("b".into(), String::new())]);
        assert_eq!("http://user:secret@a:8080/x".parse::<Url>().unwrap().port, 8080);
        for text in ["shop.example.com", "/cart", "ftp://a", "", "http://a:99999/", "http://:80/"] {
            assert!(text.parse::<Url>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_prefix_ends_at_a_slash() {
        let url: Url = "http://a/cart/1".parse().unwrap();
        let prefix = |path| url.has_path(path, Some(PathType::Prefix));
        assert!(prefix("/") && prefix("/cart/") && prefix("/cart/1") && !prefix("/car"));
        assert!(url.has_path("/c*", None) && !url.has_path("/cart", Some(PathType::Exact)));
    }
}
