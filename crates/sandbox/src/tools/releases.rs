//! The projects' own release downloads, for machines without conda.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::Bundle;
use crate::process::Output;

const KUBERNETES: &str = "v1.34.3";
const ETCD: &str = "v3.6.5";
const HELM: &str = "v3.19.0";
const PROMETHEUS: &str = "3.5.0";

pub struct Release {
    program: &'static str,
    /// The folder that holds `file` and `checksums`.
    url: String,
    file: String,
    checksums: String,
    /// The program's folder inside `file`, if that is a tar archive.
    archive_folder: Option<String>,
}

pub(super) fn of(bundle: Bundle) -> Result<Vec<Release>> {
    let arch = match (OS, ARCH) {
        ("linux", "x86_64") => "amd64",
        ("linux", "aarch64") => "arm64",
        _ => bail!("Kubernetes publishes no servers for {OS} on {ARCH}; install micromamba, and try again"),
    };
    let archive = |program, url, file: &str, checksums: &str, folder: &str| {
        let (file, checksums) = (format!("{file}.tar.gz"), checksums.to_owned());
        vec![Release { program, url, file, checksums, archive_folder: Some(folder.to_owned()) }]
    };
    Ok(match bundle {
        Bundle::Kubernetes => Vec::from(["kube-apiserver", "kube-controller-manager", "kubectl"].map(|program| {
            let url = format!("https://dl.k8s.io/release/{KUBERNETES}/bin/linux/{arch}");
            Release { program, url, file: program.into(), checksums: format!("{program}.sha256"), archive_folder: None }
        })),
        Bundle::Etcd => {
            let name = format!("etcd-{ETCD}-linux-{arch}");
            let url = format!("https://github.com/etcd-io/etcd/releases/download/{ETCD}");
            archive("etcd", url, &name, "SHA256SUMS", &name)
        }
        Bundle::Helm => {
            let name = format!("helm-{HELM}-linux-{arch}");
            let checksums = format!("{name}.tar.gz.sha256sum");
            archive("helm", "https://get.helm.sh".into(), &name, &checksums, &format!("linux-{arch}"))
        }
        Bundle::Prometheus => {
            let name = format!("prometheus-{PROMETHEUS}.linux-{arch}");
            let url = format!("https://github.com/prometheus/prometheus/releases/download/v{PROMETHEUS}");
            archive("promtool", url, &name, "sha256sums.txt", &name)
        }
        Bundle::Nginx => bail!("nginx publishes no built program; install micromamba, and try again"),
    })
}

impl Release {
    pub fn install(&self, bin: &Path) -> Result<()> {
        eprintln!("Downloading {}/{} (first run only)", self.url, self.file);
        fs::create_dir_all(bin)?;
        let staging = tempfile::tempdir_in(bin)?;
        let (download, checksums) = (staging.path().join("download"), staging.path().join("checksums"));
        self.fetch(&self.checksums, &checksums)?;
        self.fetch(&self.file, &download)?;
        self.verify(&fs::read(&download)?, &fs::read_to_string(checksums)?)?;

        let program = match &self.archive_folder {
            None => download,
            Some(folder) => {
                let member = Path::new(folder).join(self.program);
                let mut tar = Command::new("tar");
                Output::of(tar.arg("-xzf").arg(&download).arg("-C").arg(staging.path()).arg(&member))?.success()?;
                staging.path().join(member)
            }
        };
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
        Ok(fs::rename(program, bin.join(self.program))?)
    }

    fn fetch(&self, file: &str, to: &Path) -> Result<()> {
        let url = format!("{}/{file}", self.url);
        let mut curl = Command::new("curl");
        curl.args(["--fail", "--silent", "--show-error", "--location", "--retry", "3", "--proto-redir", "=https"]);
        if url.starts_with("http://127.0.0.1:") {
            curl.args(["--noproxy", "*"]);
        }
        Output::of(curl.arg("--output").arg(to).arg(&url))?.success().context(url).map(drop)
    }

    /// A checksum file has a lone digest, or lines of digest and file name.
    fn verify(&self, content: &[u8], checksums: &str) -> Result<()> {
        let published = checksums.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [digest] => Some(digest),
            [digest, file] if file.trim_start_matches('*') == self.file => Some(digest),
            _ => None,
        });
        let published = published.with_context(|| format!("{} does not list {}", self.checksums, self.file))?;
        let actual = hex::encode(Sha256::digest(content));
        ensure!(actual.eq_ignore_ascii_case(published), "{} has SHA-256 {actual}, not {published}", self.file);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use axum::Router;
    use http::{StatusCode, Uri};

    use super::*;

    /// Installs `tool` from a mock on loopback, and returns what ends up in the folder.
    fn install(content: &[u8], checksums: &str, archive_folder: Option<&str>) -> Result<Vec<u8>> {
        let files = HashMap::from([("/file", content.to_vec()), ("/sums", checksums.as_bytes().to_vec())]);
        let serve = move |uri: Uri| std::future::ready(files.get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND));
        let runtime = tokio::runtime::Runtime::new()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        runtime.spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());

        let archive_folder = archive_folder.map(String::from);
        let release = Release { program: "tool", url, file: "file".into(), checksums: "sums".into(), archive_folder };
        let bin = tempfile::tempdir()?;
        let outcome = release.install(bin.path());
        assert_eq!(fs::read_dir(bin.path())?.count(), usize::from(outcome.is_ok()));
        outcome.and_then(|()| Ok(fs::read(bin.path().join("tool"))?))
    }

    fn digest(content: &[u8]) -> String {
        hex::encode(Sha256::digest(content))
    }

    #[test]
    fn installs_a_bare_program() {
        assert_eq!(install(b"program", &digest(b"program"), None).unwrap(), b"program");
    }

    #[test]
    fn installs_a_program_from_an_archive() {
        let source = tempfile::tempdir().unwrap();
        fs::create_dir(source.path().join("v1")).unwrap();
        fs::write(source.path().join("v1/tool"), "packed").unwrap();
        let archive = Command::new("tar").args(["-czf", "-", "v1"]).current_dir(&source).output().unwrap().stdout;
        let checksums = format!("{}  other\n{}  file\n", digest(b"other"), digest(&archive));
        assert_eq!(install(&archive, &checksums, Some("v1")).unwrap(), b"packed");
    }

    #[test]
    fn refuses_a_wrong_or_missing_checksum() {
        let wrong = install(b"altered", &digest(b"program"), None).unwrap_err();
        assert!(wrong.to_string().starts_with("file has SHA-256"), "{wrong}");
        let missing = install(b"program", &format!("{}  other", digest(b"program")), None).unwrap_err();
        assert_eq!(missing.to_string(), "sums does not list file");
    }
}
