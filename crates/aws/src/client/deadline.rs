//! A time after which no request leaves the process.
//!
//! It is checked when a connection takes a request's body, which is the last step before the write to the socket. Any
//! earlier check could be followed by a freeze of the process, and the request would then go out on waking.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Instant;

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use http_body::{Body, Frame, SizeHint};

#[derive(Clone, Default)]
pub(crate) struct SendDeadline(Arc<Mutex<Option<Instant>>>);

impl SendDeadline {
    pub fn set(&self, deadline: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }

    pub fn apply_to(&self, request: &mut HttpRequest) {
        let body = request.take_body();
        *request.body_mut() = SdkBody::from_body_1_x(ExpiringBody { body, deadline: self.clone() });
    }

    fn has_passed(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|deadline| deadline <= Instant::now())
    }
}

struct ExpiringBody {
    body: SdkBody,
    deadline: SendDeadline,
}

impl Body for ExpiringBody {
    type Data = <SdkBody as Body>::Data;
    type Error = <SdkBody as Body>::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        if self.deadline.has_passed() {
            return Poll::Ready(Some(Err("the time in which this process may call AWS is over".into())));
        }
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        Body::is_end_stream(&self.body)
    }

    fn size_hint(&self) -> SizeHint {
        Body::size_hint(&self.body)
    }
}
