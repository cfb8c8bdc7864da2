//! Reads a request's body, within limits of its own and one that all bodies share.

use futures::StreamExt;
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use super::review::AdmissionReview;
use crate::runtime::http::{STALL, Share};

const LARGEST: usize = 8 * 1024 * 1024;
/// The memory for the bodies of all requests under way, as a [`SizeEstimator`] counts it.
pub const BUDGET: usize = 64 * 1024 * 1024;

pub type Rejection = (StatusCode, &'static str);

pub const DISPLACED: Rejection =
    (StatusCode::SERVICE_UNAVAILABLE, "the requests under way need too much memory, and this is among the largest");
const TOO_LARGE: Rejection = (StatusCode::PAYLOAD_TOO_LARGE, "the body is over 8 MiB");

/// `memory` grows by what arrives, so a length that is only announced takes none from others.
pub async fn receive(request: Request<Incoming>, memory: &Share) -> Result<AdmissionReview, Rejection> {
    if request.method() != Method::POST {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "POST an AdmissionReview"));
    }
    let body = timeout(STALL, collect(request.into_body(), memory)).await;
    let body = body.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))??;
    AdmissionReview::parse(&body)
        .map_err(|_| (StatusCode::BAD_REQUEST, "the body is not an AdmissionReview with a request"))
}

async fn collect(body: Incoming, memory: &Share) -> Result<Vec<u8>, Rejection> {
    if body.size_hint().lower() > LARGEST as u64 {
        return Err(TOO_LARGE);
    }
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut estimator = SizeEstimator::default();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| (StatusCode::BAD_REQUEST, "the body broke off"))?;
        if bytes.len() + chunk.len() > LARGEST {
            return Err(TOO_LARGE);
        }
        if !memory.grow(estimator.weigh(&chunk)) {
            return Err(DISPLACED);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Tells about how much memory JSON takes once it is parsed, which for many small maps is a hundred times its length.
#[derive(Default)]
struct SizeEstimator {
    in_string: bool,
    escaped: bool,
}

impl SizeEstimator {
    /// Takes the text in pieces, in order.
    fn weigh(&mut self, piece: &[u8]) -> usize {
        piece.iter().map(|&byte| self.weigh_byte(byte)).sum()
    }

    fn weigh_byte(&mut self, byte: u8) -> usize {
        self.in_string ^= byte == b'"' && !self.escaped;
        self.escaped = self.in_string && byte == b'\\' && !self.escaped;
        match (byte, self.in_string) {
            (b'{', false) => 640,
            (b'[', false) => 128,
            (b',', false) => 64,
            // Once as it arrived, and once parsed.
            _ => 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_weigh_only_outside_strings_wherever_the_text_is_cut() {
        let json = br#"{"a\\":["{[,\"{",1]}"#;
        for cut in 0..json.len() {
            let mut estimator = SizeEstimator::default();
            let weight = estimator.weigh(&json[..cut]) + estimator.weigh(&json[cut..]);
            assert_eq!(weight, 640 + 128 + 64 + 2 * (json.len() - 3));
        }
    }
}
