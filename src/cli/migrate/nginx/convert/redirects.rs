//! nginx's redirects as an ALB's.

use lbc_aws::{Redirect, RedirectStatus};

/// An ALB has 301 and 302 only.
pub fn unchanged(status: u16) -> Redirect {
    Redirect::unchanged(if matches!(status, 301 | 308) { RedirectStatus::Permanent } else { RedirectStatus::Found })
}

pub fn to_https(status: u16) -> Redirect {
    Redirect { protocol: "HTTPS".into(), port: "443".into(), ..unchanged(status) }
}

/// For `return STATUS URL`. Every part is stated, since an ALB would keep the request's.
pub fn to_url(status: u16, url: &str) -> Result<Redirect, String> {
    let same = unchanged(status);
    let (url, keeps_target) = url.strip_suffix("$request_uri").map_or((url, false), |start| (start, true));
    let (scheme, rest) = match url.split_once("://") {
        _ if url.starts_with('/') => ("$scheme", format!("$host{url}")),
        Some((scheme, rest)) => (scheme, rest.to_owned()),
        None => ("", String::new()),
    };
    let (protocol, usual_port) = match scheme {
        "http" => ("HTTP", "80"),
        "https" => ("HTTPS", "443"),
        "$scheme" => (same.protocol.as_str(), same.port.as_str()),
        _ => return Err("an ALB redirects only to a path, or to an http or https URL".into()),
    };
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (host, port) = authority.split_once(':').unwrap_or((authority, usual_port));
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let is_plain = |text: &str| text.chars().all(|letter| letter.is_ascii_graphic() && !"$#".contains(letter));
    let has_a_port = port == usual_port || port.parse::<u16>().is_ok();
    if !(host == "$host" || is_plain(host)) || !is_plain(target) || !has_a_port || (keeps_target && !query.is_empty()) {
        return Err(
            "an ALB's redirect has no fragment, and no variables but $scheme, $host and a last $request_uri".into()
        );
    }
    let (path, query) = match (keeps_target, path) {
        (true, _) => (format!("{path}{}", same.path), same.query.as_str()),
        (false, "") => ("/".into(), query),
        (false, _) => (path.into(), query),
    };
    let host = if host == "$host" { &same.host } else { host };
    let [protocol, host, port, query] = [protocol, host, port, query].map(String::from);
    Ok(Redirect { protocol, host, port, path, query, status: same.status })
}

/// For a `rewrite-target` that is a URL, which keeps the query. An ALB's only capture is the whole path.
pub fn of_rewrite(path: &str, target: &str) -> Result<Redirect, String> {
    let takes_all = matches!(path, "/(.*)" | "/(.*)$" | "/?(.*)");
    // A capture that the path lacks is empty.
    let target = target.strip_suffix("$1").filter(|_| !path.contains('(')).unwrap_or(target);
    match target.strip_suffix("/$1").filter(|_| takes_all) {
        Some(start) => to_url(302, &format!("{start}$request_uri")),
        None if target.contains(['$', '?']) => Err("an ALB's redirect cannot use captures or add to the query".into()),
        None => Ok(Redirect { query: unchanged(302).query, ..to_url(302, target)? }),
    }
}
