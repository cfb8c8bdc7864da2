//! Programs from the system's APT sources, where conda-forge does not serve. Needs no root, and changes nothing outside
//! the cache folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::process::Output;

pub struct Program {
    /// Its place in the package.
    pub path: &'static str,
    /// The first that exists is taken.
    pub packages: &'static [&'static str],
}

impl Program {
    pub fn install(&self, apt_get: &Path, bin: &Path) -> Result<()> {
        let name = self.path.rsplit('/').next().unwrap_or(self.path);
        eprintln!("Unpacking {name} from the system's packages into {} (first run only)", bin.display());
        fs::create_dir_all(bin)?;
        let staging = tempfile::tempdir_in(bin)?;
        let lists = staging.path().join("lists");
        fs::create_dir_all(lists.join("partial"))?;
        let run = |command: &mut Command| Output::of(command.current_dir(&staging))?.success();
        let apt = |arguments: &[&str]| {
            let own_lists = format!("-oDir::State::Lists={}", lists.display());
            let own_cache = format!("-oDir::Cache={}", staging.path().display());
            run(Command::new(apt_get).args([own_lists, own_cache]).args(arguments))
        };
        // One unreachable source fails the update, though the others may have the package.
        let update = apt(&["update"]);
        let mut download = Err(anyhow!("no package has {name}"));
        for package in self.packages {
            download = download.or_else(|_| apt(&["download", package]));
        }
        download.or_else(|error| update.and(Err(error)))?;

        let mut files = fs::read_dir(&staging)?.flatten().map(|entry| entry.path());
        let package = files.find(|file| file.extension().is_some_and(|ending| ending == "deb"));
        run(Command::new("dpkg-deb").arg("--extract").arg(package.context("apt-get left no package")?).arg("root"))?;
        Ok(fs::rename(staging.path().join("root").join(self.path), bin.join(name))?)
    }
}
