//! Links the release binary for Linux so that less of it is resident.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/layout.ld");
    let is = |name, value| var(name).is_ok_and(|found| found == value);
    // gold and mold refuse these arguments, so a linker of the user's choice gets none.
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let other_linker = var("RUSTC_LINKER").is_ok() || flags.contains("-fuse-ld") || flags.contains("--ld-path");
    if !is("CARGO_CFG_TARGET_OS", "linux") || !is("PROFILE", "release") || other_linker {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/src/layout.ld", env!("CARGO_MANIFEST_DIR"));
    // The loader reads every relocation: 1.4 MiB, or 20 KiB when packed. glibc loads those since 2.36.
    if var("HOST") == var("TARGET") && host_glibc() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn host_glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}
