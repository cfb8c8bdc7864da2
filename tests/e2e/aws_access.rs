//! The way to AWS: proxies, CA bundles and instance metadata.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use lbc_sandbox::lock;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use crate::start_up::last_words;
use crate::support::*;

/// Only the proxy can make anything of this name.
const HOST: &str = "aws.invalid";
const LOGIN: &str = "lbc:hunter@2";

/// A proxy that ends TLS under an authority of its own, and passes every tunnel on to the sandbox's AWS.
struct InspectingProxy {
    address: SocketAddr,
    authority: String,
    /// The head of each request that it was sent.
    requests: Arc<Mutex<Vec<String>>>,
}

impl InspectingProxy {
    fn start(env: &Env) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "proxy CA");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([HOST.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let tls = tls.with_no_client_auth().with_single_cert(vec![certificate.into()], key);
        let acceptor = TlsAcceptor::from(Arc::new(tls.unwrap()));

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy =
            Self { address: listener.local_addr().unwrap(), authority: authority.pem(), requests: Arc::default() };
        let requests = proxy.requests.clone();
        let cloud = env.cloud.endpoint().replace("http://", "");
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let head = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = Vec::from_iter(head).join("\n");
                lock(&requests).push(head);
                let tunnel = tunnel(client, acceptor.clone(), cloud.clone());
                thread::spawn(|| block_on(tunnel));
            }
        });
        proxy
    }

    fn launch(&self) -> Launch {
        let launch = Launch::default().flag("--log-level=debug").env("AWS_ENDPOINT_URL", format!("https://{HOST}"));
        launch.env("HTTPS_PROXY", format!("http://{LOGIN}@{}", self.address))
    }
}

async fn tunnel(client: std::net::TcpStream, acceptor: TlsAcceptor, cloud: String) -> std::io::Result<()> {
    client.set_nonblocking(true)?;
    let mut client = TcpStream::from_std(client)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    let mut client = acceptor.accept(client).await?;
    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(cloud).await?).await.map(drop)
}

fn file(env: &Env, name: &str, content: &str) -> String {
    let path = env.dir().join(name);
    std::fs::write(&path, content).unwrap();
    path.display().to_string()
}

fn without_keys(launch: Launch) -> Launch {
    launch.without("AWS_ACCESS_KEY_ID").without("AWS_SECRET_ACCESS_KEY")
}

#[test]
fn calls_and_credentials_pass_an_inspecting_proxy_under_its_bundle() {
    let env = Env::without_controller();
    let proxy = InspectingProxy::start(&env);
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let launch = without_keys(proxy.launch())
        .env("AWS_CA_BUNDLE", file(&env, "bundle", &format!("{damaged}# The proxy\n{}", proxy.authority)))
        .env("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/lbc")
        .env("AWS_WEB_IDENTITY_TOKEN_FILE", file(&env, "token", "token"));
    env.start_controller(launch);

    let operations = Vec::from_iter(env.cloud.calls().into_iter().map(|call| call.operation));
    assert!(operations[0] == "AssumeRoleWithWebIdentity" && operations.contains(&"DescribeVpcs".into()));
    let login = BASE64_STANDARD.encode(LOGIN);
    for request in lock(&proxy.requests).iter() {
        assert!(request.starts_with(&format!("CONNECT {HOST}:443")) && request.contains(&login), "{request}");
    }
    let log = env.controller().log();
    assert!(!log.contains("hunter") && !log.contains(&login), "{log}");
}

#[test]
fn a_profile_names_the_bundle_unless_the_variable_does() {
    let env = Env::without_controller();
    let proxy = InspectingProxy::start(&env);
    let profile = format!("[default]\nca_bundle = {}\n", file(&env, "bundle", &proxy.authority));
    let launch = proxy.launch().env("AWS_CONFIG_FILE", file(&env, "config", &profile));
    env.start_controller(launch.clone());

    let other = project_file("tests/fixtures/self-signed.crt").display().to_string();
    let message = last_words(&env, launch.env("AWS_CA_BUNDLE", other).flag("--aws-max-retries=1"));
    assert!(message.contains("UnknownIssuer") && message.contains("AWS_CA_BUNDLE"), "{message}");
}

#[test]
fn a_bundle_or_a_proxy_that_cannot_be_used_is_named() {
    let env = Env::without_controller();
    let absent = env.dir().join("absent").display().to_string();
    for (path, cause) in [(absent, "cannot be read"), (file(&env, "empty", ""), "holds no certificate")] {
        let message = last_words(&env, Launch::default().env("AWS_CA_BUNDLE", &path));
        assert!(["AWS_CA_BUNDLE", &path, cause].iter().all(|part| message.contains(part)), "{message}");
    }
    let proxy = InspectingProxy::start(&env);
    let launch = proxy.launch().env("HTTPS_PROXY", format!("socks5://{LOGIN}@{}", proxy.address));
    let message = last_words(&env, launch.flag("--aws-max-retries=1"));
    assert!(message.contains("HTTPS_PROXY") && !message.contains("hunter"), "{message}");
}

#[test]
fn a_wildcard_in_no_proxy_keeps_calls_from_the_proxy() {
    let env = Env::without_controller();
    let proxy = InspectingProxy::start(&env);
    // `127.1` is a name to the proxy rules, and the loopback address to the resolver.
    let launch = Launch::default()
        .env("AWS_ENDPOINT_URL", env.cloud.endpoint().replace("127.0.0.1", "127.1"))
        .env("http_proxy", proxy.address.to_string())
        .env("https_proxy", proxy.address.to_string());
    env.start_controller(launch.clone().env("no_proxy", "example.com,*.1"));
    assert_eq!(*lock(&proxy.requests), [""; 0]);

    let _proxied = env.spawn(launch.env("no_proxy", "example.com"));
    let request = env.wait("a request", || lock(&proxy.requests).first().cloned());
    assert!(request.starts_with("POST http://127.1:"), "{request}");
}

#[test]
fn a_metadata_hop_limit_of_one_is_named() {
    let env = Env::without_controller();
    // From a pod, such a service takes the connection, and its reply with the token never arrives.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let with_metadata_at = |address: SocketAddr| {
        let launch = Launch::default().env("AWS_EC2_METADATA_SERVICE_ENDPOINT", format!("http://{address}"));
        launch.without("AWS_EC2_METADATA_DISABLED")
    };
    let launch = with_metadata_at(silent.local_addr().unwrap());
    let message = last_words(&env, without_keys(launch.clone()));
    assert!(message.contains("no AWS credentials") && message.contains("hop limit"), "{message}");

    for node in env.list("node") {
        must(env.remove_node(node["metadata"]["name"].as_str().unwrap()));
    }
    let message = last_words(&env, launch.without("--aws-vpc-id"));
    assert!(message.contains("--aws-vpc-id") && message.contains("hop limit"), "{message}");

    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let launch = with_metadata_at(hangs_up.local_addr().unwrap());
    thread::spawn(move || hangs_up.incoming().for_each(drop));
    let message = last_words(&env, without_keys(launch));
    assert!(message.contains("no AWS credentials") && !message.contains("hop limit"), "{message}");
}
