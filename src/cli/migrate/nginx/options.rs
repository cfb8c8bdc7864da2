//! The flags of `migrate --from nginx`.

use lbc_aws::{Scheme, Word};
use lbc_core::annotations::quote;

use super::input::{Class, Entrance};
use crate::cli::quotas::StatedQuotas;

#[derive(clap::Args)]

pub struct NginxOptions {
    /// With --from: `yaml` prints the manifests, and the report on standard error. The others print the report alone
    #[arg(short, long, value_enum, requires = "from")]
    pub output: Option<Format>,
    /// With --from: `internal` or `internet-facing`, where nginx's Service does not tell. It can be repeated
    #[arg(long = "scheme", value_name = "[CLASS=]SCHEME", value_parser = parse_scheme, requires = "from")]
    pub schemes: Vec<(Option<String>, Scheme)>,
    /// With --from: forward the blocked hosts to this Service of nginx. It can be repeated, for each nginx
    #[arg(long = "keep-proxy", value_name = "NAMESPACE/SERVICE", value_parser = parse_service, requires = "from")]
    pub proxies: Vec<String>,
    /// With --from: the certificate for the hosts without `spec.tls`, and for the rules without a host
    #[arg(long, value_name = "ARN", requires = "from")]
    pub certificate_arn: Option<String>,
    /// With --from: no CDN or proxy will be in front of the ALB, although nginx trusts X-Forwarded-For
    #[arg(long, requires = "from")]
    pub direct_clients: bool,
    /// With --from: an annotation that this command does not know, and that nginx ignores too. It can be repeated
    #[arg(long = "ignore-annotation", value_name = "KEY", requires = "from")]
    pub ignored: Vec<String>,
    /// With --from: the IngressClass of the new Ingresses [default: alb]
    #[arg(long, value_name = "NAME", requires = "from")]
    pub alb_class: Option<String>,
    /// With --from and --output json: list every request that was checked, with both answers
    #[arg(long, requires = "from")]
    pub list_requests: bool,
    #[command(flatten)]
    pub quotas: StatedQuotas,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Table,
    Json,
    Markdown,
}

fn parse_scheme(text: &str) -> Result<(Option<String>, Scheme), String> {
    let (class, word) = text.rsplit_once('=').map_or((None, text), |(class, word)| (Some(class.into()), word));
    let scheme = Scheme::ALL.iter().find(|scheme| scheme.as_str() == word);
    Ok((class, *scheme.ok_or("write internal or internet-facing")?))
}

fn parse_service(text: &str) -> Result<String, String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|one| matches!(one, 'a'..='z' | '0'..='9' | '-'));
    match text.split_once('/') {
        Some((namespace, name)) if is_name(namespace) && is_name(name) => Ok(text.into()),
        _ => Err("write for example ingress-nginx/ingress-nginx-controller".into()),
    }
}

impl NginxOptions {
    pub fn format(&self) -> Format {
        self.output.unwrap_or(Format::Yaml)
    }

    /// `None` if nothing tells. A class is put on the internet only by its Service, by its name, or if it is the only one.
    pub fn scheme(&self, class: &Class, is_only_class: bool) -> Result<Option<Scheme>, String> {
        let stated =
            |name: Option<&String>| self.schemes.iter().rfind(|(class, _)| class.as_ref() == name).map(|one| one.1);
        let name = quote(&class.name);
        let explicit = format!("--scheme {}=internet-facing", crate::cli::adopt::for_the_shell(&class.name));
        match (stated(Some(&class.name)), stated(None), Entrance::scheme(class)) {
            (Some(scheme), ..) => Ok(Some(scheme)),
            (None, Some(Scheme::InternetFacing), Some(Scheme::Internal)) => Err(format!(
                "nginx's Service for the class {name} is internal; to put it on the internet, pass {explicit}"
            )),
            (None, Some(Scheme::InternetFacing), None) if !is_only_class => {
                Err(format!("there are several classes; if {name} belongs on the internet, pass {explicit}"))
            }
            (None, for_all, of_service) => Ok(for_all.or(of_service)),
        }
    }
}
