//! The webhooks' TLS server: its certificate files, and its limits.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rcgen::{CertifiedKey, KeyPair};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::support::*;

type Identity = CertifiedKey<KeyPair>;
type Stream = StreamOwned<ClientConnection, TcpStream>;

const REVIEW: &str = r#"{"request": {"uid": "1", "object": {}}}"#;

/// More connections than any port keeps.
const FLOOD: usize = 600;

trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

fn socket(port: u16) -> TcpStream {
    let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}

fn identity() -> Identity {
    rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap()
}

struct Server {
    env: Env,
    folder: PathBuf,
}

impl Server {
    fn start(serving: &Identity, client_ca: Option<&Identity>) -> Self {
        let env = Env::without_controller();
        let server = Self { folder: env.dir().join("serving"), env };
        server.install(serving);
        let mut launch = Launch::default().flag(format!("--webhook-cert-dir={}", server.folder.display()));
        if let Some(authority) = client_ca {
            let path = server.folder.join("clients.crt");
            std::fs::write(&path, authority.cert.pem()).unwrap();
            launch = launch.flag(format!("--kube-ca-pem-filepath={}", path.display()));
        }
        server.env.start_controller(launch);
        server
    }

    fn install(&self, serving: &Identity) {
        std::fs::create_dir_all(&self.folder).unwrap();
        std::fs::write(self.folder.join("tls.crt"), serving.cert.pem()).unwrap();
        std::fs::write(self.folder.join("tls.key"), serving.signing_key.serialize_pem()).unwrap();
    }

    fn socket(&self) -> TcpStream {
        socket(self.env.controller().ports.webhook)
    }

    fn connect(&self, trusted: &Identity, client: Option<&Identity>) -> Stream {
        let mut roots = RootCertStore::empty();
        roots.add(trusted.cert.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = match client {
            Some(client) => {
                let key = client.signing_key.serialize_der().try_into().unwrap();
                config.with_client_auth_cert(vec![client.cert.der().clone()], key).unwrap()
            }
            None => config.with_no_client_auth(),
        };
        let connection = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        StreamOwned::new(connection, self.socket())
    }

    fn admits(&self, trusted: &Identity, client: Option<&Identity>) -> bool {
        exchange(self.connect(trusted, client), &post(REVIEW.len(), REVIEW)).contains(r#""allowed":true"#)
    }
}

/// Sends `request`, and reads until the server hangs up.
fn exchange(mut stream: Stream, request: &str) -> String {
    let mut reply = Vec::new();
    let ended = stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_end(&mut reply));
    assert!(!ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock), "the connection was left open");
    String::from_utf8(reply).unwrap()
}

fn post(length: usize, body: &str) -> String {
    format!(
        "POST /mutate-v1-service HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}

#[test]
fn changed_certificate_files_are_served_and_broken_ones_are_not() {
    let (old, new) = (identity(), identity());
    let server = Server::start(&old, None);
    assert!(server.admits(&old, None) && !server.admits(&new, None));
    std::fs::write(server.folder.join("tls.crt"), new.cert.pem()).unwrap();
    server.env.wait("a complaint", || server.env.controller().log().contains("the last one stays"));
    assert!(server.admits(&old, None));
    server.install(&new);
    server.env.wait("the new certificate", || server.admits(&new, None));
}

#[test]
fn oversized_malformed_and_stalled_requests_are_refused() {
    let serving = identity();
    let server = Server::start(&serving, None);
    let cases = [
        (post((8 << 20) + 1, ""), "HTTP/1.1 413"),
        (post(2, "{}"), "HTTP/1.1 400"),
        (post(100, "{"), "HTTP/1.1 408"),
        ("POST /mutate-v1-service HTTP/1.1\r\nHo".to_owned(), ""),
    ];
    std::thread::scope(|threads| {
        for (request, status) in &cases {
            threads.spawn(|| {
                assert_eq!(exchange(server.connect(&serving, None), request).get(..12).unwrap_or_default(), *status)
            });
        }
        let mut silent = server.socket();
        assert!(server.admits(&serving, None));
        assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn a_client_certificate_is_demanded_and_a_request_in_flight_outlives_sigterm() {
    let (serving, client) = (identity(), identity());
    let server = Server::start(&serving, Some(&client));
    assert!(server.admits(&serving, Some(&client)));
    assert!(!server.admits(&serving, None) && !server.admits(&serving, Some(&identity())));

    let (controller, mut stream) = (server.env.controller(), server.connect(&serving, Some(&client)));
    stream.write_all(post(REVIEW.len(), "").replace("Connection: close\r\n", "").as_bytes()).unwrap();
    controller.terminate();
    server.env.wait("the signal to arrive", || controller.log().contains("shutting down"));
    let reply = exchange(stream, REVIEW);
    assert!(reply.contains("connection: close") && reply.contains(r#""allowed":true"#), "{reply}");
    assert!(must(controller.wait_exit()).success());
}

#[test]
fn idle_connections_starve_no_probe_scrape_or_webhook() {
    let serving = identity();
    let server = Server::start(&serving, None);
    let controller = server.env.controller();
    // Each has been answered once, after which it may stay open for longer than a test waits.
    let idle = |mut stream: Box<dyn Duplex>| {
        stream.write_all(b"GET /nothing HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 12]).unwrap();
        stream
    };
    for port in [controller.ports.health, controller.ports.metrics] {
        let _flood: Vec<_> = (0..FLOOD).map(|_| idle(Box::new(socket(port)))).collect();
        assert_eq!(must(controller.probe("/healthz")).status, 200);
        must(controller.metrics());
    }
    let _flood: Vec<_> = (0..FLOOD).map(|_| idle(Box::new(server.connect(&serving, None)))).collect();
    assert!(server.admits(&serving, None));
}

#[test]
fn unfinished_and_hollow_bodies_have_a_memory_bound_and_starve_no_review() {
    let serving = identity();
    let server = Server::start(&serving, None);
    let peak = || must(server.env.controller().memory_mib("VmHWM"));
    let before = peak();
    let unfinished = post(8 << 20, &" ".repeat(7 << 20));
    // Parsed, these 7 MB would take 600.
    let hollow = format!(r#"{{"request": {{"object": [{}0]}}}}"#, r#"{"":0},"#.repeat(1_000_000));
    let hollow = post(hollow.len(), &hollow);
    let send = |request: &String| {
        let mut stream = server.connect(&serving, None);
        // The server hangs up on those that it has no room for.
        let _ = stream.write_all(request.as_bytes());
        stream
    };
    let open: Vec<Stream> = std::thread::scope(|threads| {
        let requests = [&unfinished; 40].into_iter().chain([&hollow]);
        let senders: Vec<_> = requests.map(|request| threads.spawn(move || send(request))).collect();
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });
    assert!(server.admits(&serving, None));
    open.into_iter().for_each(|stream| drop(exchange(stream, "")));
    assert!(peak() - before < 128.0, "from {before} to {} MiB", peak());
}
