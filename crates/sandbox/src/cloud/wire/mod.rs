//! The HTTP endpoint, and the four protocols that the services speak on it.

mod query;
mod rest;
mod xml;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use http::request::Parts;
use http::{Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use super::error::{ApiError, Result, refusal};
use super::iam::Principal;
use super::params::Members;
use super::service::Service;
use super::{Cloud, WeakCloud};

const LARGEST_BODY: usize = 4 << 20;

pub async fn serve(cloud: WeakCloud, socket: std::net::TcpListener) -> io::Result<()> {
    let socket = tokio::net::TcpListener::from_std(socket)?;
    loop {
        let Ok((stream, _)) = socket.accept().await else { continue };
        stream.set_nodelay(true).ok();
        let cloud = cloud.clone();
        let service = service_fn(move |request| respond(cloud.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An `Err` closes the connection without a reply.
async fn respond(cloud: WeakCloud, request: http::Request<Incoming>) -> io::Result<Response<String>> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, LARGEST_BODY).collect().await.map_err(io::Error::other)?.to_bytes();
    let cloud = cloud.upgrade()?;
    if let Some(listener) = head.uri.path().strip_prefix("/_sandbox/address/") {
        return Ok(listener_address(&cloud, listener));
    }
    // Only STS takes calls that are not signed.
    let (caller, service) = match signer(&head) {
        Some((caller, name)) => (caller, Service::named(name)),
        None => (Principal::Controller, body.starts_with(b"Action=AssumeRoleWithWebIdentity").then_some(Service::Sts)),
    };
    let Some(service) = service else {
        let error =
            ApiError::new("MissingAuthenticationToken", "The request is not signed for a service of the sandbox");
        return encode(Service::Sts, "", Err(error));
    };
    match decode(service, &head, &body) {
        Ok((operation, params)) => {
            let result = cloud.answer(caller, service, &operation, params).await;
            encode(service, &operation, result.ok_or(io::ErrorKind::ConnectionAborted)?)
        }
        Err(error) => encode(service, "", Err(error)),
    }
}

/// Lets clients in other processes turn `DNS-NAME/PORT` into a loopback address.
fn listener_address(cloud: &Cloud, listener: &str) -> Response<String> {
    let (name, port) = listener.split_once('/').unwrap_or((listener, ""));
    let (status, text) = match port.parse().map_err(anyhow::Error::from).and_then(|port| cloud.address_of(name, port)) {
        Ok(address) => (StatusCode::OK, address.to_string()),
        Err(error) => (StatusCode::NOT_FOUND, error.to_string()),
    };
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response
}

/// From `Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn signer(head: &Parts) -> Option<(Principal, &str)> {
    let (_, credential) = head.headers.get("authorization")?.to_str().ok()?.split_once("Credential=")?;
    let mut scope = credential.split('/');
    Some((Principal::with_key(scope.next()?), scope.nth(2)?))
}

fn decode(service: Service, head: &Parts, body: &[u8]) -> Result<(String, Value)> {
    match service {
        Service::Elb | Service::Sts | Service::Ec2 => {
            let mut params = query::decode(body, service == Service::Ec2)?;
            let operation = params.need("Action")?.to_owned();
            params.unset("Action");
            params.unset("Version");
            Ok((operation, params))
        }
        Service::Route53 => rest::decode(head, body),
        _ => {
            let target = head.headers.get("x-amz-target").and_then(|target| target.to_str().ok()).unwrap_or_default();
            let params = serde_json::from_slice(body).ok().filter(Value::is_object);
            let params = params.ok_or_else(|| refusal!("SerializationException", "The body is not a JSON object"))?;
            Ok((target.rsplit('.').next().unwrap_or_default().to_owned(), params))
        }
    }
}

fn encode(service: Service, operation: &str, result: Result) -> io::Result<Response<String>> {
    static REQUESTS: AtomicU64 = AtomicU64::new(0);
    let id = format!("00000000-0000-4000-8000-{:012x}", REQUESTS.fetch_add(1, Ordering::Relaxed));
    let status = result.as_ref().map_or_else(ApiError::status, |_| 200);
    let (content_type, body) = match service {
        Service::Elb | Service::Sts => ("text/xml", xml::query_reply(operation, result, &id)),
        Service::Ec2 => ("text/xml", xml::ec2_reply(operation, result, &id)),
        Service::Route53 => ("text/xml", xml::rest_reply(operation, result, &id)),
        _ => {
            let body = result.unwrap_or_else(|error| json!({"__type": error.code, "Message": error.message}));
            ("application/x-amz-json-1.1", body.to_string())
        }
    };
    let response =
        Response::builder().status(status).header("content-type", content_type).header("x-amzn-requestid", id);
    response.body(body).map_err(io::Error::other)
}
