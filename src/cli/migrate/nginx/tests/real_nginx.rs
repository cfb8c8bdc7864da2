//! The model against a real nginx. The configuration is laid out here a second time, from the manifests, as
//! ingress-nginx's template does it. What that leaves to Lua is not covered: canaries and the redirect to HTTPS.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::Duration;

use fastrand::Rng;
use lbc_sandbox::{Process, Scratch, Tool, free_port, wait, web};

use super::*;
use crate::cli::connect::{each, text};
use crate::cli::migrate::nginx::audit::Audit;
use crate::cli::migrate::nginx::exchange::{Answer, Backend, Request, Shares};
use crate::cli::migrate::nginx::input::classes;

#[derive(Clone)]
struct Block<'a> {
    path: String,
    exact: bool,
    /// Null for the catch-all's own.
    ingress: &'a Value,
    service: &'a str,
    stands_in: bool,
}

fn annotation<'a>(ingress: &'a Value, name: &str) -> Option<&'a str> {
    ingress["metadata"]["annotations"][format!("{DEFAULT_PREFIX}{name}")].as_str()
}

impl Block<'_> {
    fn rewrite(&self) -> Option<&str> {
        annotation(self.ingress, "rewrite-target").filter(|target| *target != self.path)
    }

    fn wants_regex(&self) -> bool {
        self.rewrite().is_some() || annotation(self.ingress, "use-regex").is_some()
    }

    fn to_text(&self, as_regex: bool) -> String {
        let stated = |name| annotation(self.ingress, name);
        let path = self.path.replace('\\', r"\\");
        let mut lines = Vec::from_iter(
            stated("app-root").map(|root| format!("if ($uri = /) {{ return 302 $scheme://$http_host{root}; }}")),
        );
        let modifier = match (as_regex, self.exact) {
            (true, _) => "~* \"^",
            (false, true) => "= \"",
            (false, false) => "\"",
        };
        lines.push(format!("location {modifier}{path}\" {{ port_in_redirect off;"));
        lines.extend(stated("denylist-source-range").map(|range| format!("deny {range};")));
        lines.extend(
            stated("whitelist-source-range").map(|list| format!("allow {}; deny all;", list.replace(',', "; allow "))),
        );
        lines.push(format!("proxy_set_header Host {};", stated("upstream-vhost").unwrap_or("$http_host")));
        lines.push(format!("proxy_set_header X-Namespace \"{}\";", text(&self.ingress["metadata"]["namespace"])));
        lines.push(format!("proxy_set_header X-Service \"{}\";", self.service));
        let temporal = stated("temporal-redirect").map(|url| format!("return 302 {url};"));
        lines.extend(temporal.or(stated("permanent-redirect").map(|url| format!("return 301 {url};"))));
        lines.extend(self.rewrite().map(|target| format!("rewrite \"(?i){path}\" {target} break;")));
        lines.push("proxy_pass http://echo; }".into());
        lines.join("\n")
    }
}

/// `None` if nginx would refuse it for a duplicate location.
fn locations(mut stated: Vec<Block>) -> Option<String> {
    stated.sort_by(|one, other| other.path.len().cmp(&one.path.len()).then(other.path.cmp(&one.path)));
    let mut blocks = Vec::new();
    for block in &stated {
        let is_split = block.path != "/" && !block.exact && !block.wants_regex();
        let path = if is_split { format!("{}/", block.path.trim_end_matches('/')) } else { block.path.clone() };
        blocks.push(Block { path, ..block.clone() });
        if is_split && stated.iter().all(|other| !other.exact || other.path != block.path) {
            blocks.push(Block { exact: true, ..block.clone() });
        }
    }
    let as_regex = blocks.iter().any(Block::wants_regex);
    let distinct: BTreeSet<_> = blocks.iter().map(|block| (&block.path, block.exact)).collect();
    (as_regex || distinct.len() == blocks.len())
        .then(|| blocks.iter().map(|block| block.to_text(as_regex) + "\n").collect())
}

fn servers(ingresses: &[Value], port: u16) -> Option<String> {
    let root = |ingress, service| vec![Block { path: "/".into(), exact: false, ingress, service, stands_in: true }];
    let mut hosts = BTreeMap::from([("", (root(&Value::Null, ""), None))]);
    for (ingress, rule) in ingresses.iter().flat_map(|one| each(&one["spec"]["rules"]).map(move |rule| (one, rule))) {
        let default = text(&ingress["spec"]["defaultBackend"]["service"]["name"]);
        let (blocks, aliases) = hosts.entry(text(&rule["host"])).or_insert_with(|| (root(ingress, default), None));
        *aliases = aliases.or(annotation(ingress, "server-alias"));
        let path = &rule["http"]["paths"][0];
        let service = text(&path["backend"]["service"]["name"]);
        let new = Block {
            path: text(&path["path"]).into(),
            exact: path["pathType"] == "Exact",
            ingress,
            service,
            stands_in: false,
        };
        let is_same = |block: &Block| (&block.path, block.exact) == (&new.path, new.exact);
        if blocks[0].stands_in && is_same(&blocks[0]) {
            blocks[0] = new;
        } else if !blocks.iter().any(is_same) {
            blocks.push(new);
        }
    }
    let mut hosts = Vec::from_iter(hosts);
    hosts.sort_by_key(|(host, _)| if host.is_empty() { "_" } else { *host });
    let server = |(host, (blocks, aliases)): (&str, (_, Option<&str>))| {
        let (name, default) = match host.strip_prefix("*.") {
            Some(parent) => (format!(r"~^(?<subdomain>[\w-]+)\.{}$", parent.replace('.', r"\.")), ""),
            None if host.is_empty() => ("_".into(), "default_server"),
            None => (host.into(), ""),
        };
        let aliases = aliases.unwrap_or_default().replace(',', " ");
        Some(format!(
            "server {{ listen 127.0.0.1:{port} {default}; server_name \"{name}\" {aliases};\n{}}}\n",
            locations(blocks)?
        ))
    };
    hosts.into_iter().map(server).collect()
}

struct RealNginx {
    address: SocketAddr,
    config: String,
    _process: Process,
    _folder: Scratch,
}

impl RealNginx {
    fn start(ingresses: &[Value]) -> Option<Self> {
        let (port, echo) = (free_port().unwrap(), free_port().unwrap());
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;")).join(" ");
        // Only root may choose the user, and for root the default one need not exist.
        let config = format!(
            "user root; daemon off; master_process off; pid pid; error_log stderr; events {{}}
            http {{
                access_log off; {temporary} set_real_ip_from 127.0.0.1; real_ip_header X-Client;
                upstream echo {{ server 127.0.0.1:{echo}; }}
                server {{
                    listen 127.0.0.1:{echo};
                    if ($http_x_service = '') {{ return 404; }}
                    return 200 '$http_x_namespace $http_x_service $http_host $request_uri';
                }}
                {}
            }}",
            servers(ingresses, port)?
        );
        let folder = Scratch::new().unwrap();
        let file = folder.path().join("nginx.conf");
        std::fs::write(&file, &config).unwrap();
        let mut command = Command::new(Tool::Nginx.path().unwrap());
        command.args(["-e", "stderr", "-p"]).arg(folder.path()).arg("-c").arg(file);
        let process = Process::spawn(&mut command, &folder.path().join("log")).unwrap();
        let address = SocketAddr::from(([127, 0, 0, 1], port));
        wait::until_unless(
            "nginx",
            Duration::from_secs(60),
            || process.ensure_running(),
            || TcpStream::connect(address).ok(),
        )
        .unwrap();
        Some(Self { address, config, _process: process, _folder: folder })
    }

    fn answer(&self, request: &Request) -> Answer {
        let asked = http::Request::get(&request.target)
            .header("host", &request.host)
            .header("x-client", request.client.to_string());
        let reply = web::send(self.address, None, asked.body(String::new()).unwrap()).unwrap();
        match (reply.status, &reply.body.split(' ').map(String::from).collect::<Vec<_>>()[..]) {
            (200, [namespace, service, host, target]) => {
                let backend = Backend { namespace: namespace.clone(), service: service.clone(), port: "80".into() };
                Answer::Forward { shares: Shares::of([(backend, 1)]), target: target.clone(), host: host.clone() }
            }
            (status @ 300..400, _) => Answer::redirect(status, reply.headers["location"].to_str().unwrap()),
            (status, _) => Answer::Status(status),
        }
    }
}

/// `NGINX_SEEDS` sets how many configurations are tried.
#[test]
fn the_model_answers_as_nginx_does() {
    let seeds = std::env::var("NGINX_SEEDS").map_or(40, |count| count.parse().unwrap());
    let mut kinds = BTreeSet::new();
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let ingresses = generated::ingresses(rng);
        let objects = objects(&ingresses).unwrap();
        let audit = Audit::of(&classes(&objects).unwrap().0[0], &objects, true, &[]);
        let Some(real) = RealNginx::start(&ingresses) else {
            assert!(audit.obstacles.values().flatten().any(|one| one.reason.contains("nginx refuses")), "seed {seed}");
            continue;
        };
        for request in (0..200).map(|_| generated::request(rng)) {
            let answer = real.answer(&request);
            assert_eq!(audit.nginx.answer(&request).0, answer, "seed {seed}: {request}\n{}", real.config);
            kinds.insert(answer.to_string()[..3].to_owned());
        }
    }
    assert_eq!(Vec::from_iter(kinds), ["301", "302", "400", "403", "404", "sen"]);
}
