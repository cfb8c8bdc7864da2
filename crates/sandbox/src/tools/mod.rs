//! Finds the programs that the sandbox runs, and installs the missing ones into a cache folder.

mod debian;
mod releases;

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Output;

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Etcd,
    ApiServer,
    ControllerManager,
    Kubectl,
    Helm,
    Promtool,
    Nginx,
}

/// Programs that are installed together.
#[derive(Clone, Copy)]
enum Bundle {
    Etcd,
    Kubernetes,
    Helm,
    Prometheus,
    Nginx,
}

impl Tool {
    /// Where the program is, after installing it if need be.
    pub fn path(self) -> Result<PathBuf> {
        Places::from_environment()?.provide(self)
    }

    fn program(self) -> (&'static str, Bundle) {
        match self {
            Self::Etcd => ("etcd", Bundle::Etcd),
            Self::ApiServer => ("kube-apiserver", Bundle::Kubernetes),
            Self::ControllerManager => ("kube-controller-manager", Bundle::Kubernetes),
            Self::Kubectl => ("kubectl", Bundle::Kubernetes),
            Self::Helm => ("helm", Bundle::Helm),
            Self::Promtool => ("promtool", Bundle::Prometheus),
            Self::Nginx => ("nginx", Bundle::Nginx),
        }
    }
}

impl Bundle {
    fn folder(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::Kubernetes => "kubernetes",
            Self::Helm => "helm",
            Self::Prometheus => "prometheus",
            Self::Nginx => "nginx",
        }
    }

    fn conda_packages(self) -> &'static [&'static str] {
        match self {
            Self::Etcd => &["etcd>=3.4"],
            Self::Kubernetes => &["kubernetes-server>=1.30", "kubernetes-client>=1.30"],
            Self::Helm => &["kubernetes-helm>=3.14"],
            Self::Prometheus => &[],
            Self::Nginx => &["nginx>=1.20"],
        }
    }

    fn debian_program(self) -> Option<debian::Program> {
        match self {
            // It has had a package of its own since Debian 13.
            Self::Prometheus => {
                Some(debian::Program { path: "usr/bin/promtool", packages: &["promtool", "prometheus"] })
            }
            Self::Nginx => Some(debian::Program { path: "usr/sbin/nginx", packages: &["nginx"] }),
            Self::Etcd | Self::Kubernetes | Self::Helm => None,
        }
    }
}

/// Where downloads are kept between runs.
pub fn cache_folder() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let base = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    Ok(base.context("set HOME or XDG_CACHE_HOME, so that the sandbox has a place for its tools")?.join("aws-lbc"))
}

/// Fills `folder` once, whichever threads and processes ask. An interrupted attempt is started afresh.
pub fn install_once(folder: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    let guard = File::create(folder.with_extension("lock"))?;
    guard.lock()?;
    if !is_complete(folder) {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        install()?;
        fs::write(folder.join(COMPLETE), "")?;
    }
    Ok(())
}

const COMPLETE: &str = ".complete";

fn is_complete(folder: &Path) -> bool {
    folder.join(COMPLETE).exists()
}

struct Places {
    assets: Vec<PathBuf>,
    path: Vec<PathBuf>,
    cache: PathBuf,
}

impl Places {
    fn from_environment() -> Result<Self> {
        let folders = |name| env::var_os(name).map(|list| env::split_paths(&list).collect()).unwrap_or_default();
        Ok(Self { assets: folders("KUBEBUILDER_ASSETS"), path: folders("PATH"), cache: cache_folder()?.join("tools") })
    }

    fn provide(&self, tool: Tool) -> Result<PathBuf> {
        let (program, bundle) = tool.program();
        let prefix = self.cache.join(bundle.folder());
        let installed = [prefix.join("bin")];
        // The cache comes before PATH, so that kubectl matches an API server that was installed with it.
        let found = find(program, &self.assets)
            .or_else(|| find(program, &installed).filter(|_| is_complete(&prefix)))
            .or_else(|| find(program, &self.path));
        if let Some(found) = found {
            return Ok(found);
        }
        install_once(&prefix, || self.install(bundle, &prefix))
            .with_context(|| format!("cannot install {program}; put it on PATH or in KUBEBUILDER_ASSETS"))?;
        find(program, &installed).with_context(|| format!("{} has no {program}; delete it", prefix.display()))
    }

    fn install(&self, bundle: Bundle, prefix: &Path) -> Result<()> {
        let conda = ["micromamba", "mamba", "conda"].iter().find_map(|name| find(name, &self.path));
        let Some(conda) = conda.filter(|_| !bundle.conda_packages().is_empty()) else {
            if let Some((program, apt_get)) = bundle.debian_program().zip(find("apt-get", &self.path)) {
                return program.install(&apt_get, &prefix.join("bin"));
            }
            return releases::of(bundle)?.iter().try_for_each(|release| release.install(&prefix.join("bin")));
        };
        eprintln!("Installing {} from conda-forge into {} (first run only)", bundle.folder(), prefix.display());
        let mut create = Command::new(conda);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        Output::of(create.arg(prefix).args(bundle.conda_packages()))?.success().map(drop)
    }
}

fn find(program: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    folders.iter().map(|folder| folder.join(program)).find(runnable).and_then(|path| std::path::absolute(path).ok())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn program(folder: &Path, name: &str) -> PathBuf {
        let path = folder.join(name);
        fs::create_dir_all(folder).unwrap();
        fs::write(&path, "").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    #[test]
    fn assets_win_over_a_complete_cache_which_wins_over_path() {
        let root = tempfile::tempdir().unwrap();
        let [assets, path, cache] = ["assets", "path", "cache"].map(|name| root.path().join(name));
        let places = Places { assets: vec![assets.clone()], path: vec![path.clone()], cache: cache.clone() };

        let on_path = program(&path, "etcd");
        let cached = program(&cache.join("etcd/bin"), "etcd");
        assert_eq!(places.provide(Tool::Etcd).unwrap(), on_path);
        fs::write(cache.join("etcd").join(COMPLETE), "").unwrap();
        assert_eq!(places.provide(Tool::Etcd).unwrap(), cached);
        let asset = program(&assets, "etcd");
        assert_eq!(places.provide(Tool::Etcd).unwrap(), asset);
    }

    #[test]
    fn a_failed_installation_is_redone_and_a_finished_one_is_not() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("tool");
        let failed = install_once(&folder, || {
            program(&folder, "half");
            bail!("connection lost")
        });
        assert!(failed.is_err());
        install_once(&folder, || Ok(fs::create_dir(&folder)?)).unwrap();
        assert!(!folder.join("half").exists());
        install_once(&folder, || bail!("installed twice")).unwrap();
    }
}
