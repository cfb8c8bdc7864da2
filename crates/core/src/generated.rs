//! Keeps committed files equal to what the code generates.

use std::fs;
use std::path::{Path, PathBuf};

/// Where a path from the project's root leads.
pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Fails unless the file at `path`, from the project's root, holds `text`. With `REGENERATE=1` it writes the file.
#[track_caller]
pub fn assert_current(path: &str, text: &str) {
    let file = project_path(path);
    if std::env::var_os("REGENERATE").is_some() {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
    }
    let current = fs::read_to_string(&file).is_ok_and(|committed| committed == text);
    assert!(current, "{path} is stale: run `REGENERATE=1 cargo test --lib` and review the change");
}
