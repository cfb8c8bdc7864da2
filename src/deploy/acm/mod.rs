//! ACM certificates that the controller makes: requested for an Ingress's hosts, or imported from a Secret.
//!
//! A front end asks `Facts` for the ARN, like for any other fact, and [`Certificates`] answers, making the
//! certificate if need be. Until there is an answer, only the member that asked is held. Each certificate belongs to
//! one stack, and is deleted after a deploy in which that stack did not ask for it.

mod import;
mod planned;
mod request;
mod store;
mod tidy;

pub use self::planned::PlannedCertificate;
pub use self::store::Certificates;
