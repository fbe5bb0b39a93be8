//! Builds, serves and tests npulens, first installing whatever is missing.

mod bench;
mod example;
mod setup;
mod site;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};

use site::Profile;

const USAGE: &str = "usage: cargo xtask <task>

  serve [--dev]  build the site and serve it on localhost
  site [--dev]   write the site to www/dist
  zip [--dev]    write the site and www/npulens-site.zip, for any web server
  test           check format, lints and types, then run the Rust and browser tests
  bench [ROW]... measure speed, memory and size; see bench --help

--dev builds the WebAssembly unoptimised: quick to build, slow to run.";

fn main() -> ExitCode {
    let Err(error) = task() else { return ExitCode::SUCCESS };
    // Causes first, so that the last line says what to do.
    error.chain().rev().for_each(|cause| eprintln!("{cause}"));
    ExitCode::FAILURE
}

fn task() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["site"] => site::build(Profile::Optimised),
        ["site", "--dev"] => site::build(Profile::Dev),
        ["zip"] => site::zip(Profile::Optimised),
        ["zip", "--dev"] => site::zip(Profile::Dev),
        ["serve"] => serve(Profile::Optimised),
        ["serve", "--dev"] => serve(Profile::Dev),
        ["test"] => test(),
        ["bench", ..] => bench::bench(&arguments),
        _ => bail!(USAGE),
    }
}

fn serve(profile: Profile) -> Result<()> {
    site::build(profile)?;
    run(npm().args(["run", "--silent", "serve"]))
}

fn test() -> Result<()> {
    setup::npm_packages()?;
    setup::browser()?;
    setup::launcher()?;
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(npm().args(["run", "check"]))?;
    run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    for package in ["npulens", "baselines"] {
        let arguments = ["clippy", "-p", package, "--lib", "--target", setup::WASM_TARGET, "--", "-D", "warnings"];
        run(setup::wasm_cargo()?.args(arguments))?;
    }
    run(cargo().args(["test", "--workspace"]))?;
    site::build(Profile::Optimised)?;
    run(npm().arg("test"))
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

fn www() -> PathBuf {
    root().join("www")
}

fn cargo() -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(root());
    command
}

fn npm() -> Command {
    let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    command.current_dir(www());
    command
}

fn run(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(status.success(), "`{line}` ended with {status}");
    Ok(())
}
