//! What every call goes through: the limiter, retries, measurement and paging.

use std::time::{Duration, Instant};

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};

use crate::error::from_sdk;
use crate::limiter::Permit;
use crate::{Aws, Error, ErrorKind, Operation};

/// Boxed, so that the SDK's very large futures are compiled once, in this crate. Nothing is sent until it is awaited.
pub type Call<'a, T> = BoxFuture<'a, Result<T, Error>>;

pub trait Observer: Send + Sync {
    /// One HTTP request has ended.
    fn attempt(&self, measurement: &Measurement);
    /// A call has ended, with all its retries and waiting.
    fn call(&self, measurement: &Measurement);
}

pub struct Measurement<'a> {
    pub operation: Operation,
    /// `None` if AWS did not answer.
    pub status: Option<u16>,
    pub error: Option<&'a Error>,
    pub duration: Duration,
    pub retries: u32,
}

/// The jitter adds up to as much again. Longer waits belong to the caller's queue, where they hold no worker.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(25))
    .with_max_delay(Duration::from_millis(500))
    .with_jitter();
const CONCURRENT_BATCHES: usize = 8;

/// Sends an SDK request builder as the given [`Operation`].
macro_rules! send {
    ($aws:expr, $operation:ident, $request:expr) => {
        $aws.send($crate::Operation::$operation, $request, |request| request.send())
    };
}

/// Sends a request once per page, and gathers what `$read` makes of the items in the field `$items`.
macro_rules! pages {
    ($aws:expr, $operation:ident, $request:expr, $next:ident => $set:ident, $items:ident, $read:expr) => {{
        let aws = $aws;
        let request = $request;
        $crate::client::call::gather(move |token| {
            let page = send!(aws, $operation, request.clone().$set(token));
            $crate::client::call::CallExt::read(page, move |page| {
                let items = Option::<Vec<_>>::from(page.$items).unwrap_or_default();
                (items.into_iter().filter_map($read).collect(), page.$next)
            })
        })
    }};
}

impl Aws {
    pub(crate) fn send<R, T, E, F>(&self, operation: Operation, request: R, send: fn(R) -> F) -> Call<'_, T>
    where
        R: Clone + Send + Sync + 'static,
        T: Send + 'static,
        E: ProvideErrorMetadata + std::error::Error + Send + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>> + Send + 'static,
    {
        Box::pin(async move {
            let delays = BACKOFF.with_max_times(self.session.config.max_retries as usize).build();
            let mut attempts = Attempts { aws: self, operation, began: Instant::now(), retries: 0, delays };
            loop {
                let permit = attempts.admit().await?;
                let (status, error) = match send(request.clone()).boxed().await {
                    Ok(output) => {
                        attempts.end(permit, Some(200), None);
                        return Ok(output);
                    }
                    Err(error) => {
                        (error.raw_response().map(|reply| reply.status().as_u16()), from_sdk(operation, &error))
                    }
                };
                match attempts.end(permit, status, Some(&error)) {
                    Some(delay) => tokio::time::sleep(delay).await,
                    None => return Err(error),
                }
            }
        })
    }
}

struct Attempts<'a> {
    aws: &'a Aws,
    operation: Operation,
    began: Instant,
    retries: u32,
    delays: ExponentialBackoff,
}

impl Attempts<'_> {
    fn admit(&self) -> Call<'_, Permit> {
        Box::pin(async {
            // Inside the SDK, a refused AssumeRole would lose its code.
            if let Some(role) = &self.aws.session.role {
                role.credentials().await?;
            }
            Ok(self.aws.session.limiter.admit(self.operation, self.aws.lane).await)
        })
    }

    /// Records an attempt, and gives the delay before the next one if there is to be one.
    fn end(&mut self, permit: Permit, status: Option<u16>, error: Option<&Error>) -> Option<Duration> {
        let session = &self.aws.session;
        let operation = self.operation;
        let retries = self.retries;
        let kind = error.map(|error| error.kind);
        let is_retryable = match kind {
            Some(ErrorKind::Throttled) => true,
            // A private cluster may have no way to these services, and each attempt then waits for its timeout.
            Some(ErrorKind::Transient) => retries == 0 || !operation.service().is_addon(),
            _ => false,
        };
        let delay = if is_retryable { self.delays.next() } else { None };
        let attempt = Measurement { operation, status, error, duration: permit.granted.elapsed(), retries };
        session.limiter.settle(permit, kind == Some(ErrorKind::Throttled));
        tracing::debug!(
            action = operation.action(),
            status,
            code = error.map(|error| &error.code),
            retries,
            "AWS call"
        );
        if let Some(observer) = &session.config.observer {
            observer.attempt(&attempt);
            if delay.is_none() {
                observer.call(&Measurement { duration: self.began.elapsed(), ..attempt });
            }
        }
        self.retries += 1;
        delay
    }
}

/// Ways to turn the SDK's reply into ours.
pub(crate) trait CallExt<'a, T: 'a>: Sized {
    fn read<U>(self, read: impl FnOnce(T) -> U + Send + 'a) -> Call<'a, U>;

    /// For a reply that is useless unless `read` finds something in it.
    fn require<U>(self, operation: Operation, read: impl FnOnce(T) -> Option<U> + Send + 'a) -> Call<'a, U>;

    /// `None` if what was asked for does not exist.
    fn found<U>(self, read: impl FnOnce(T) -> Option<U> + Send + 'a) -> Call<'a, Option<U>>;

    fn done(self) -> Call<'a, ()> {
        self.read(drop)
    }

    fn done_or_gone(self) -> Call<'a, ()>;
}

impl<'a, T: 'a> CallExt<'a, T> for Call<'a, T> {
    fn read<U>(self, read: impl FnOnce(T) -> U + Send + 'a) -> Call<'a, U> {
        Box::pin(async move { self.await.map(read) })
    }

    fn require<U>(self, operation: Operation, read: impl FnOnce(T) -> Option<U> + Send + 'a) -> Call<'a, U> {
        Box::pin(async move { read(self.await?).ok_or_else(|| Error::unreadable(operation)) })
    }

    fn found<U>(self, read: impl FnOnce(T) -> Option<U> + Send + 'a) -> Call<'a, Option<U>> {
        Box::pin(async move {
            match self.await {
                Err(error) if error.is(ErrorKind::NotFound) => Ok(None),
                reply => reply.map(read),
            }
        })
    }

    fn done_or_gone(self) -> Call<'a, ()> {
        self.found(|_| Some(())).done()
    }
}

pub(crate) fn ready<'a, T: Send + 'a>(result: Result<T, Error>) -> Call<'a, T> {
    Box::pin(std::future::ready(result))
}

pub(crate) fn gather<'a, T: Send + 'a>(
    page: impl Fn(Option<String>) -> Call<'a, (Vec<T>, Option<String>)> + Send + 'a,
) -> Call<'a, Vec<T>> {
    Box::pin(async move {
        let mut all = Vec::new();
        let mut token = None;
        loop {
            let (items, next) = page(token).await?;
            all.extend(items);
            token = next.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(all);
            }
        }
    })
}

/// Runs reads side by side, and joins their results in order.
pub(crate) fn side_by_side<'a, T: Send + 'a>(reads: impl Iterator<Item = Call<'a, Vec<T>>>) -> Call<'a, Vec<T>> {
    a_few_at_a_time(CONCURRENT_BATCHES, reads)
}

pub(crate) fn a_few_at_a_time<'a, T: Send + 'a>(
    most: usize,
    reads: impl Iterator<Item = Call<'a, Vec<T>>>,
) -> Call<'a, Vec<T>> {
    let reads: Vec<_> = reads.collect();
    futures::stream::iter(reads).buffered(most).try_concat().boxed()
}

/// Runs writes in order, up to the first that fails.
pub(crate) fn one_by_one<'a>(writes: impl Iterator<Item = Call<'a, ()>>) -> Call<'a, ()> {
    let writes: Vec<_> = writes.collect();
    Box::pin(async move {
        for write in writes {
            write.await?;
        }
        Ok(())
    })
}

/// A resource that is gone has no tags, so a policy that asks for one denies its deletion.
pub(crate) fn unless_gone<'a>(delete: Call<'a, ()>, exists: Call<'a, bool>) -> Call<'a, ()> {
    let check = |error: Error| async move {
        if error.is(ErrorKind::Denied) && exists.await == Ok(false) { Ok(()) } else { Err(error) }
    };
    delete.or_else(check).boxed()
}

/// The SDK would make a new token for each of our retries.
pub(crate) fn idempotency_token() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// The SDK sends an empty list as a parameter, which AWS refuses or takes for "everything".
pub(crate) fn non_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(items.into_iter().collect::<Vec<_>>()).filter(|items| !items.is_empty())
}
