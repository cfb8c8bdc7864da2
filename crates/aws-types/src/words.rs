//! AWS's closed vocabularies, each with its spelling on the wire.

use std::fmt;

/// An enum whose values are fixed words.
pub trait Word: Copy + 'static {
    const ALL: &'static [Self];

    fn as_str(self) -> &'static str;

    /// The value with exactly this spelling.
    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|value| value.as_str() == word)
    }
}

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl Word for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }
    )+};
}

words! {
    BalancerKind { Application = "application", Network = "network", Gateway = "gateway" }
    BalancerState { Provisioning = "provisioning", Active = "active", Impaired = "active_impaired", Failed = "failed" }
    Scheme { Internal = "internal", InternetFacing = "internet-facing" }
    /// Of a load balancer; a target group has an [`IpFamily`].
    IpAddressType { Ipv4 = "ipv4", Dualstack = "dualstack", DualstackWithoutPublicIpv4 = "dualstack-without-public-ipv4" }
    IpFamily { Ipv4 = "ipv4", Ipv6 = "ipv6" }
    Switch { On = "on", Off = "off" }
    Protocol {
        Http = "HTTP", Https = "HTTPS", Tcp = "TCP", Tls = "TLS", Udp = "UDP", TcpUdp = "TCP_UDP",
        Quic = "QUIC", TcpQuic = "TCP_QUIC", Geneve = "GENEVE",
    }
    ProtocolVersion { Http1 = "HTTP1", Http2 = "HTTP2", Grpc = "GRPC" }
    TargetType { Instance = "instance", Ip = "ip", Alb = "alb", Lambda = "lambda" }
    TargetState {
        Initial = "initial", Healthy = "healthy", Unhealthy = "unhealthy", UnhealthyDraining = "unhealthy.draining",
        Unused = "unused", Draining = "draining", Unavailable = "unavailable",
    }
    AlpnPolicy {
        None = "None", Http1Only = "HTTP1Only", Http2Only = "HTTP2Only", Http2Optional = "HTTP2Optional",
        Http2Preferred = "HTTP2Preferred",
    }
    Unauthenticated { Authenticate = "authenticate", Allow = "allow", Deny = "deny" }
    ClaimFormat { SingleString = "single-string", StringArray = "string-array", SpaceSeparated = "space-separated-values" }
    RedirectStatus { Permanent = "HTTP_301", Found = "HTTP_302" }
    TransformKind { Host = "host-header-rewrite", Url = "url-rewrite" }
    Transport { Tcp = "TCP", Udp = "UDP" }
    Locale { Zone = "availability-zone", LocalZone = "local-zone", Wavelength = "wavelength-zone", Outpost = "outpost" }
}

impl Protocol {
    /// Whether a listener of this protocol ends TLS, and so has certificates.
    pub fn is_secure(self) -> bool {
        matches!(self, Self::Https | Self::Tls)
    }

    pub fn is_http(self) -> bool {
        matches!(self, Self::Http | Self::Https)
    }

    pub fn uses_udp(self) -> bool {
        matches!(self, Self::Udp | Self::TcpUdp | Self::Quic | Self::TcpQuic | Self::Geneve)
    }

    pub fn uses_tcp(self) -> bool {
        !matches!(self, Self::Udp | Self::Quic | Self::Geneve)
    }
}

impl BalancerState {
    pub fn serves(self) -> bool {
        matches!(self, Self::Active | Self::Impaired)
    }
}

impl TargetState {
    /// Whether the target counts as healthy. One is `unavailable` where health checks are switched off.
    pub fn passes(self) -> bool {
        matches!(self, Self::Healthy | Self::Unavailable)
    }

    /// Whether the target has been deregistered. One that is `unhealthy.draining` has not, and may recover.
    pub fn is_draining(self) -> bool {
        self == Self::Draining
    }
}
