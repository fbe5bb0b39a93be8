//! The command line for machines without a compiler: a wheel and an archive, each with one static binary.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{root, run, site};

const MATURIN: &str = "maturin>=1.9,<2";

pub fn build() -> Result<()> {
    let folder = site::target().join("wheels");
    let mut maturin = Command::new(maturin()?);
    maturin.current_dir(root()).args(["build", "--release", "--locked", "--out"]).arg(&folder);
    let mut built = site::target();
    if OS == "linux" {
        // With a target named, the flag stays off build scripts and macros, which cannot be static.
        let target = format!("{ARCH}-unknown-linux-gnu");
        maturin.env("RUSTFLAGS", "-C target-feature=+crt-static");
        maturin.args(["--target", &target, "--compatibility", "manylinux2014"]);
        built.push(target);
    }
    run(&mut maturin)?;
    archive(&built.join(format!("release/npulens{EXE_SUFFIX}")), &folder.join(format!("npulens-{OS}-{ARCH}.tar.gz")))?;
    eprintln!("The wheel and the archive are in {}", folder.display());
    Ok(())
}

/// Installed into a virtual environment of its own, so that the user's Python stays as it is.
fn maturin() -> Result<PathBuf> {
    let environment = site::target().join("maturin");
    let scripts = environment.join(if cfg!(windows) { "Scripts" } else { "bin" });
    let maturin = scripts.join(format!("maturin{EXE_SUFFIX}"));
    if !maturin.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment)).context(
            "Python's venv module is missing. Run this, or your system's equivalent: sudo apt-get install python3-venv",
        )?;
        run(Command::new(scripts.join("pip")).args(["install", "--quiet", MATURIN]))?;
    }
    Ok(maturin)
}

fn archive(binary: &Path, path: &Path) -> Result<()> {
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(path)?, Compression::default()));
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_path_with_name(binary, format!("npulens/npulens{EXE_SUFFIX}"))?;
    for name in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        tar.append_path_with_name(root().join(name), Path::new("npulens").join(name))?;
    }
    tar.into_inner()?.finish()?;
    Ok(())
}
