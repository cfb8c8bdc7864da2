//! promtool from the system's APT sources, since conda-forge has none. Needs no root, and changes nothing outside
//! the cache folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Output;

pub fn install_promtool(apt_get: &Path, bin: &Path) -> Result<()> {
    eprintln!("Unpacking promtool from the system's packages into {} (first run only)", bin.display());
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
    // It has had a package of its own since Debian 13.
    let download = apt(&["download", "promtool"]).or_else(|_| apt(&["download", "prometheus"]));
    download.or_else(|error| update.and(Err(error)))?;

    let mut files = fs::read_dir(&staging)?.flatten().map(|entry| entry.path());
    let package = files.find(|file| file.extension().is_some_and(|ending| ending == "deb"));
    run(Command::new("dpkg-deb").arg("--extract").arg(package.context("apt-get left no package")?).arg("root"))?;
    Ok(fs::rename(staging.path().join("root/usr/bin/promtool"), bin.join("promtool"))?)
}
