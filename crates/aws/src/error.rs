//! Turns the SDK's errors into plain ones.

use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::{ErrorMetadata, ProvideErrorMetadata};
use aws_types::request_id::RequestId;

use crate::{Error, ErrorKind, Operation};

/// The words by which a failure shows its likely cause. The SDK keeps the types of these errors private.
const KNOWN_CAUSES: [(&[&str], &str); 2] = [
    (
        &["IMDS", "read timeout"],
        "Instance metadata takes the connection and no token comes back, as when the node's metadata hop limit is 1. \
         A pod needs a hop limit of 2 (docs/guides/migration.md)",
    ),
    (&["UnknownIssuer"], "If a proxy or a private CA issues that certificate, name its CA in AWS_CA_BUNDLE"),
];

pub(crate) fn from_sdk<E>(operation: Operation, error: &SdkError<E, HttpResponse>) -> Error
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    match (error, error.raw_response()) {
        (_, Some(reply)) => from_reply(operation, error.meta(), reply),
        (SdkError::ConstructionFailure(_), _) => Error::new(operation, "InvalidRequest", describe(error)),
        _ => from_silence(operation, error),
    }
}

fn from_reply(operation: Operation, meta: &ErrorMetadata, reply: &HttpResponse) -> Error {
    let status = reply.status().as_u16();
    let code = meta.code().map_or_else(|| format!("Http{status}"), Into::into);
    // EC2 appends a kilobyte of base64 to a denial.
    let message = meta.message().unwrap_or_default().split(" Encoded authorization failure").next();
    Error {
        kind: ErrorKind::of(operation, &code, Some(status)),
        code,
        message: message.unwrap_or_default().into(),
        operation,
        request_id: meta.request_id().or(reply.request_id()).map(Into::into),
    }
}

fn from_silence(operation: Operation, error: &(dyn std::error::Error + 'static)) -> Error {
    match causes(error).find(|cause| cause.is::<CredentialsError>()) {
        Some(cause) => Error::no_credentials(operation, describe(cause)),
        None => Error::unreachable(operation, describe(error)),
    }
}

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut parts: Vec<_> = causes(error).map(ToString::to_string).collect();
    parts.dedup();
    let text = parts.join(": ").split_whitespace().collect::<Vec<_>>().join(" ");
    match KNOWN_CAUSES.iter().find(|(signs, _)| signs.iter().all(|sign| text.contains(sign))) {
        Some((_, cause)) => format!("{text}. {cause}"),
        None => text,
    }
}
