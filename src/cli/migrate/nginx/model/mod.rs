//! What ingress-nginx does with a request. It knows nothing of ALBs, so the converter can be checked against it.

mod canaries;
mod directives;
mod routing;
mod servers;

pub use directives::{Access, BackendProtocol, Canary, Directives, Globals, HeaderTest, Source};
pub use servers::{CATCH_ALL, Location, NameKind, Nginx, Server, ServerName};
