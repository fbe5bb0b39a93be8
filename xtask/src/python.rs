//! Python packages, in a virtual environment of the build's own, so that the user's Python stays as it is.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{run, site};

/// Installs what `requirement` asks for, and returns the folder with the environment's programs.
pub fn install(requirement: &str) -> Result<PathBuf> {
    let environment = site::target().join("python");
    let programs = environment.join(if cfg!(windows) { "Scripts" } else { "bin" });
    if !programs.join("pip").with_extension(std::env::consts::EXE_EXTENSION).exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment)).context(
            "Python's venv module is missing. Run this, or your system's equivalent: sudo apt-get install python3-venv",
        )?;
    }
    run(Command::new(programs.join("pip")).args(["install", "--quiet", "--disable-pip-version-check", requirement]))?;
    Ok(programs)
}
