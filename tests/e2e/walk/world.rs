//! What the user has asked for, and what that means for a request. Nothing here comes from the controller.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

pub const HTTPS: u16 = 443;
pub const PORTS: [u16; 3] = [80, HTTPS, 8080];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Name {
    IngressA,
    IngressB,
    IngressC,
    Service,
    /// The two HTTPRoutes share a Gateway, which exists as long as one of them does.
    HttpRouteX,
    HttpRouteY,
    TcpRoute,
    SecondService,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ingress,
    Service,
    HttpRoute,
    TcpRoute,
}

impl Name {
    pub const ALL: [Self; 8] = {
        use Name::*;
        [IngressA, IngressB, IngressC, Service, HttpRouteX, HttpRouteY, TcpRoute, SecondService]
    };

    pub fn kind(self) -> Kind {
        match self {
            Self::IngressA | Self::IngressB | Self::IngressC => Kind::Ingress,
            Self::Service | Self::SecondService => Kind::Service,
            Self::HttpRouteX | Self::HttpRouteY => Kind::HttpRoute,
            Self::TcpRoute => Kind::TcpRoute,
        }
    }

    /// Its name in Kubernetes, and the first segment of its paths.
    pub fn word(self) -> &'static str {
        ["a", "b", "c", "nlb", "x", "y", "tcp", "second"][self as usize]
    }

    /// Each object reaches the pods on ports that end in its own digit, so an answer tells whose route led there.
    pub fn digit(self) -> u16 {
        self as u16
    }

    /// The requests that tell all its possible routes apart.
    pub fn requests(self) -> Vec<Request> {
        let on = |host| [Path::Top, Path::Deep].map(|path| Request { host, path });
        let all = [on(Host::Www), on(Host::Shop)].concat();
        if self.kind().speaks_http() { all } else { all[..1].to_vec() }
    }
}

impl Kind {
    pub fn speaks_http(self) -> bool {
        matches!(self, Self::Ingress | Self::HttpRoute)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Group {
    Red,
    Black,
}

/// Somebody else's load balancer: an ALB for the kinds that speak HTTP, and an NLB for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Borrowed {
    /// It restricts nothing. On the ALB, the owner's last rule takes every request.
    Open,
    /// It is internal, admits the office, demands client certificates, and does not offer port 8080.
    Guarded,
}

impl Borrowed {
    pub fn name(self, speaks_http: bool) -> String {
        format!("{self:?}-{}", if speaks_http { "alb" } else { "nlb" }).to_lowercase()
    }

    pub fn ports(self) -> &'static [u16] {
        match self {
            Self::Open => &PORTS,
            Self::Guarded => &[80, HTTPS],
        }
    }

    /// The settings of an object that agrees with the owner. A redirect is the object's own affair here.
    pub fn shared(self, ssl_redirect: bool) -> Shared {
        let guarded = self == Self::Guarded;
        let sources = if guarded { Sources::Office } else { Sources::Everyone };
        Shared { internal: guarded, sources, own_security_group: false, ssl_redirect, mutual_tls: guarded }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Host {
    Www,
    Shop,
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::Www => "www.example.com",
            Self::Shop => "shop.example.org",
        }
    }
}

/// In order of precedence. Each one takes the requests of those before it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Path {
    Deep,
    Top,
    Root,
    DefaultBackend,
}

impl Path {
    pub fn of(self, owner: Name) -> String {
        match self {
            Self::Deep => format!("/{}/deep", owner.word()),
            Self::Top => format!("/{}", owner.word()),
            Self::Root | Self::DefaultBackend => "/".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub host: Host,
    pub path: Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backend {
    Blue,
    Green,
    /// Half blue, half green.
    Split,
    /// Its pod fails health checks.
    Sick,
    /// It selects no pod.
    Empty,
    /// There is no Service of that name.
    Missing,
}

impl Backend {
    /// Those of its pods that work.
    pub fn pods(self) -> &'static [&'static str] {
        match self {
            Self::Blue => &["blue"],
            Self::Green => &["green"],
            Self::Split => &["blue", "green"],
            Self::Sick | Self::Empty | Self::Missing => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// In the VPC, and on every allow-list.
    Insider,
    Office,
    Partner,
}

impl Client {
    pub const OUTSIDERS: [Self; 2] = [Self::Office, Self::Partner];

    pub fn address(self) -> IpAddr {
        match self {
            Self::Insider => Ipv4Addr::new(10, 0, 63, 10),
            Self::Office => Ipv4Addr::new(198, 51, 100, 10),
            Self::Partner => Ipv4Addr::new(203, 0, 113, 10),
        }
        .into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sources {
    Everyone,
    Office,
    Partner,
}

impl Sources {
    pub const ALL: [Self; 3] = [Self::Everyone, Self::Office, Self::Partner];

    pub fn ranges(self) -> &'static [&'static str] {
        match self {
            Self::Everyone => &["0.0.0.0/0"],
            Self::Office => &["10.0.48.0/20", "198.51.100.0/24"],
            Self::Partner => &["10.0.48.0/20", "203.0.113.0/24"],
        }
    }

    pub fn admit(self, client: Client) -> bool {
        self.ranges().iter().any(|range| range.parse::<ipnet::IpNet>().unwrap().contains(&client.address()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Certificates {
    Www,
    Shop,
    WwwAndShop,
    ShopAndWww,
    Discovered,
}

impl Certificates {
    pub fn hosts(self) -> &'static [Host] {
        match self {
            Self::Www => &[Host::Www],
            Self::Shop => &[Host::Shop],
            Self::WwwAndShop | Self::Discovered => &[Host::Www, Host::Shop],
            Self::ShopAndWww => &[Host::Shop, Host::Www],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Login {
    Cognito,
    Oidc,
}

/// A slip in a manifest. The controller finds some by itself, and hears of the others from AWS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    InvalidValue,
    MistypedClass,
    InvalidGroupName,
    MissingSecret,
    MissingSecurityGroup,
    MistypedCertificate,
    MistypedSecondCertificate,
    RefusedTlsPolicy,
    RefusedRule,
    RefusedAttribute,
    TakenName,
}

/// The settings that all objects on one load balancer share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shared {
    pub internal: bool,
    pub sources: Sources,
    /// The sources are those of a security group of the user's.
    pub own_security_group: bool,
    pub ssl_redirect: bool,
    pub mutual_tls: bool,
}

impl Shared {
    pub fn admits(&self, client: Client) -> bool {
        self.sources.admit(client) && (client == Client::Insider || !self.internal)
    }
}

/// An Ingress, a Service, or a route together with its Gateway.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub name: Name,
    pub group: Option<Group>,
    /// Never beside a group.
    pub borrowed: Option<Borrowed>,
    pub shared: Shared,
    pub ports: Vec<u16>,
    pub certificates: Certificates,
    pub login: Option<Login>,
    pub host: Option<Host>,
    pub paths: BTreeMap<Path, Backend>,
    pub instance_targets: bool,
    /// States attributes that restrict nothing.
    pub tuned: bool,
    /// Only of an Ingress.
    pub packs: bool,
    pub preserve_client_ip: Option<bool>,
    /// Only a Service has these three.
    pub ends_tls: bool,
    pub other_target_port: bool,
    pub without_security_groups: bool,
    pub flaw: Option<Flaw>,
}

impl Object {
    pub fn new(name: Name) -> Self {
        Self {
            name,
            group: None,
            borrowed: None,
            shared: Shared {
                internal: false,
                sources: Sources::Everyone,
                own_security_group: false,
                ssl_redirect: false,
                mutual_tls: false,
            },
            ports: vec![80],
            certificates: Certificates::WwwAndShop,
            login: None,
            host: None,
            paths: [(Path::Top, Backend::Blue)].into(),
            instance_targets: false,
            tuned: false,
            packs: false,
            preserve_client_ip: None,
            ends_tls: false,
            other_target_port: false,
            without_security_groups: false,
            flaw: None,
        }
    }

    pub fn has_https(&self) -> bool {
        self.name.kind().speaks_http() && self.ports.contains(&HTTPS)
    }

    pub fn demands_client_certificate(&self) -> bool {
        self.has_https() && self.shared.mutual_tls
    }

    pub fn shares_with(&self, other: &Self) -> bool {
        let grouped = self.group.is_some() && self.group == other.group && self.name.kind() == other.name.kind();
        let on_the_gateway = self.name.kind() == Kind::HttpRoute && other.name.kind() == Kind::HttpRoute;
        self.name != other.name && (grouped || on_the_gateway)
    }

    /// On a shared NLB, each port has the sources of its Service, unless they are those of a security group.
    pub fn has_its_own_sources(&self) -> bool {
        self.name.kind() == Kind::Service && !self.shared.own_security_group
    }

    /// Its shared settings, as they count for a neighbour with these sources.
    pub fn shared_beside(&self, sources: Sources) -> Shared {
        if self.has_its_own_sources() { Shared { sources, ..self.shared } } else { self.shared }
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        self.name.kind() == Kind::Service && self.ports.iter().any(|port| other.ports.contains(port))
    }

    fn agrees_with(&self, other: &Self) -> bool {
        other.shared_beside(self.shared.sources) == self.shared && !self.clashes_with(other)
    }

    pub fn backend(&self, request: Request) -> Option<Backend> {
        let for_this_host = self.host.is_none_or(|host| host == request.host);
        let mut matching = self.paths.range(request.path..);
        // A borrowed listener's default action is its owner's.
        let applies = |path: Path| if path == Path::DefaultBackend { self.borrowed.is_none() } else { for_this_host };
        matching.find(|(path, _)| applies(**path)).map(|(_, backend)| *backend)
    }

    /// Whether a client with every credential should get an answer, after redirects.
    pub fn wants(&self, request: Request, client: Client, port: u16) -> bool {
        let ends_on_https = self.has_https() && (port == HTTPS || self.shared.ssl_redirect || self.login.is_some());
        self.backend(request).is_some()
            && self.ports.contains(&port)
            && self.shared.admits(client)
            && self.borrowed.is_none_or(|it| it.ports().contains(&port) && it.shared(false).admits(client))
            && (!ends_on_https || self.certificates.hosts().contains(&request.host))
    }

    /// Whether the targets see the clients' addresses, which alone lets them enforce sources.
    pub fn targets_see_clients(&self) -> bool {
        self.preserve_client_ip.unwrap_or(self.instance_targets)
    }

    pub fn can_enforce_sources(&self) -> bool {
        !self.without_security_groups || self.targets_see_clients() || self.shared.sources == Sources::Everyone
    }

    pub fn has_its_ports(&self) -> bool {
        self.borrowed.is_none_or(|borrowed| self.ports.iter().all(|port| borrowed.ports().contains(port)))
    }

    /// Whether it can be deployed as it stands.
    pub fn is_sound(&self) -> bool {
        self.flaw.is_none()
            && self.paths.values().all(|backend| !backend.pods().is_empty())
            && (self.login.is_none() || self.has_https())
            && self.can_enforce_sources()
            && self.has_its_ports()
            && self.borrowed.is_none_or(|borrowed| self.shared == borrowed.shared(self.shared.ssl_redirect))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct World {
    pub objects: BTreeMap<Name, Object>,
    /// Earlier versions of the groups' members that the controller may still be acting on.
    pub unsettled: Vec<Object>,
    /// The red group has so many further members that it overflows.
    pub crowded: bool,
}

impl World {
    pub fn neighbours<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        self.objects.values().filter(|other| other.shares_with(object))
    }

    /// Whether nothing stands in the way of any object of this kind.
    pub fn is_sound(&self, kind: Kind) -> bool {
        let mut objects = self.objects.values().filter(|object| object.name.kind() == kind);
        objects.all(|object| object.is_sound() && self.neighbours(object).all(|other| object.agrees_with(other)))
    }
}
