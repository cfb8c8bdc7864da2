//! A way to the API server on which replies can be held back, as a large cluster's would be.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::Result;
use axum::body::{Body, to_bytes};
use http::{Request, Response, StatusCode, Uri};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{Sandbox, block_on};

type IsHeld = fn(&Uri) -> bool;

/// It acts as the administrator, and ends when it is dropped.
pub struct Relay {
    pub kubeconfig: PathBuf,
    is_held: watch::Sender<IsHeld>,
    server: JoinHandle<()>,
}

impl Sandbox {
    pub fn relay(&self) -> Result<Relay> {
        let client = self.kube.client.clone();
        let (is_held, holds) = watch::channel::<IsHeld>(|_| false);
        let answer = move |request| {
            let reply = forward(client.clone(), request, holds.clone());
            async { reply.await.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string())) }
        };
        let (address, server) = block_on(async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let address = listener.local_addr()?;
            let serving = axum::serve(listener, axum::Router::new().fallback(answer));
            anyhow::Ok((address, tokio::spawn(async { drop(serving.await) })))
        })?;
        let kubeconfig = self.dir().join(format!("relay-{}.kubeconfig", address.port()));
        let context = json!({"cluster": "relay", "namespace": "kube-system"});
        let config = json!({
            "current-context": "relay",
            "contexts": [{"name": "relay", "context": context}],
            "clusters": [{"name": "relay", "cluster": {"server": format!("http://{address}")}}],
        });
        fs::write(&kubeconfig, config.to_string())?;
        Ok(Relay { kubeconfig, is_held, server })
    }
}

impl Relay {
    /// Holds back the replies to these requests, and lets all others go. The API server still answers at once.
    pub fn hold(&self, is_held: IsHeld) {
        self.is_held.send_replace(is_held);
    }

    pub fn release(&self) {
        self.hold(|_| false);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn forward(
    client: kube::Client,
    request: Request<Body>,
    mut holds: watch::Receiver<IsHeld>,
) -> Result<Response<Body>> {
    let (mut head, body) = request.into_parts();
    head.headers.remove(http::header::HOST);
    let uri = head.uri.clone();
    let body = to_bytes(body, usize::MAX).await?;
    let reply = client.send(Request::from_parts(head, body.to_vec().into())).await?;
    holds.wait_for(|is_held| !is_held(&uri)).await?;
    Ok(reply.map(Body::new))
}
