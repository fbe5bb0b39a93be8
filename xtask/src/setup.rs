//! Installs what the build and the tests need. What cannot be installed ends in the one command to run.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{cargo, npm, root, run, www};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
const CONDA_PACKAGES: [&str; 2] = ["rust=1.96", "rust-std-wasm32-unknown-unknown=1.96"];
const CHROMIUM_NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const FIREFOX_NAMES: [&str; 2] = ["firefox-esr", "firefox"];

pub fn npm_packages() -> Result<()> {
    if is_newer(&www().join("node_modules/.package-lock.json"), &www().join("package-lock.json")) {
        return Ok(());
    }
    run(npm().args(["ci", "--no-audit", "--no-fund"]))
}

/// Chromium, and a font in which it can draw the Chinese page.
pub fn browser() -> Result<()> {
    if env::var_os("NPULENS_CHROMIUM").is_none() && CHROMIUM_NAMES.iter().all(|name| version(name).is_none()) {
        system_packages(&["chromium"])?;
    }
    if output(Command::new("fc-list").arg(":lang=zh")).is_some_and(|fonts| fonts.is_empty()) {
        system_packages(&["fonts-noto-cjk"])?;
    }
    Ok(())
}

/// What only the tests need: a second browser, and OpenSSL for the certificate of a page served over https.
pub fn test_tools() -> Result<()> {
    if env::var_os("NPULENS_FIREFOX").is_none() && FIREFOX_NAMES.iter().all(|name| version(name).is_none()) {
        system_packages(&["firefox-esr"])?;
    }
    if output(Command::new("openssl").arg("version")).is_none() {
        system_packages(&["openssl"])?;
    }
    Ok(())
}

/// Open MPI, under which `npulens pack` is tested.
pub fn launcher() -> Result<()> {
    if cfg!(unix) && version("mpirun").is_none() {
        system_packages(&["openmpi-bin"])?;
    }
    Ok(())
}

/// A `cargo` that can build for WebAssembly, the C of SQLite included.
pub fn wasm_cargo() -> Result<Command> {
    if version("clang").is_none() {
        system_packages(&["clang", "llvm"])?;
    }
    if has_wasm_library(Path::new("rustc")) {
        return Ok(cargo());
    }
    let prefix = cache_folder()?.join("npulens/rust");
    let bin = prefix.join("bin");
    if !has_wasm_library(&bin.join("rustc")) {
        if run(Command::new("rustup").args(["target", "add", WASM_TARGET])).is_ok() {
            return Ok(cargo());
        }
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
        run(create.args(CONDA_PACKAGES))
            .with_context(|| format!("Rust's WebAssembly library is missing. Run: rustup target add {WASM_TARGET}"))?;
    }
    let inherited = env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(bin.join("cargo"));
    command.current_dir(root()).env("PATH", env::join_paths([bin].into_iter().chain(env::split_paths(&inherited)))?);
    Ok(command)
}

pub fn is_newer(product: &Path, source: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    modified(product).zip(modified(source)).is_some_and(|(product, source)| product >= source)
}

fn has_wasm_library(rustc: &Path) -> bool {
    output(Command::new(rustc).args(["--print", "target-libdir", "--target", WASM_TARGET]))
        .is_some_and(|folder| Path::new(&folder).is_dir())
}

fn system_packages(packages: &[&str]) -> Result<()> {
    let is_root = output(Command::new("id").arg("-u")).as_deref() == Some("0");
    let apt = || {
        let mut command = Command::new(if is_root { "apt-get" } else { "sudo" });
        if !is_root {
            command.args(["--non-interactive", "apt-get"]);
        }
        command.env("DEBIAN_FRONTEND", "noninteractive").arg("-qq");
        command
    };
    let names = packages.join(" ");
    run(apt().arg("update"))
        .and_then(|()| run(apt().args(["install", "--no-install-recommends"]).args(packages)))
        .with_context(|| {
            format!("Missing: {names}. Run this, or your system's equivalent: sudo apt-get install {names}")
        })
}

fn cache_folder() -> Result<PathBuf> {
    let usual = || env::home_dir().map(|home| home.join(".cache"));
    env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(usual).context("there is no home folder")
}

fn version(program: &str) -> Option<String> {
    output(Command::new(program).arg("--version"))
}

/// What `command` prints, if it runs and succeeds.
fn output(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
