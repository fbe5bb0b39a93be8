//! The command line for machines without a compiler: a wheel and an archive, each with one static binary.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{python, root, run, site};

const MATURIN: &str = "maturin>=1.9,<2";

pub fn build() -> Result<()> {
    let folder = site::target().join("wheels");
    let mut maturin = Command::new(python::install(MATURIN)?.join("maturin"));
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
