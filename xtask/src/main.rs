//! Builds, serves and tests npulens, first installing whatever is missing.

mod bench;
mod example;
mod python;
mod setup;
mod site;
mod wheel;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};

use site::Profile;

/// Builds, serves and tests npulens, first installing whatever is missing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the site and serve it on localhost
    Serve(Build),
    /// Write the site to www/dist
    Site(Build),
    /// Write the site, optimised as a whole, and www/npulens-site.zip, for any web server
    Zip(Build),
    /// Write a wheel and an archive of the command line to target/wheels
    Wheel,
    /// Simulate the landing screen's examples again, into www/public
    Examples,
    /// Check format, lints and types, then run the Rust and browser tests
    Test,
    Bench(bench::Options),
}

#[derive(Args)]
struct Build {
    /// Leave the WebAssembly unoptimised: quick to build, slow to run
    #[arg(long)]
    dev: bool,
}

impl Build {
    fn profile(&self, usual: Profile) -> Profile {
        if self.dev { Profile::Dev } else { usual }
    }
}

fn main() -> ExitCode {
    let Err(error) = task() else { return ExitCode::SUCCESS };
    // Causes first, so that the last line says what to do.
    error.chain().rev().for_each(|cause| eprintln!("{cause}"));
    ExitCode::FAILURE
}

fn task() -> Result<()> {
    match Task::parse() {
        Task::Serve(build) => serve(build.profile(Profile::Optimised)),
        Task::Site(build) => site::build(build.profile(Profile::Optimised)),
        Task::Zip(build) => site::zip(build.profile(Profile::Published)),
        Task::Wheel => wheel::build(),
        Task::Examples => example::write_all(),
        Task::Test => test(),
        Task::Bench(options) => bench::bench(options),
    }
}

fn serve(profile: Profile) -> Result<()> {
    site::build(profile)?;
    run(npm().args(["run", "--silent", "serve"]))
}

fn test() -> Result<()> {
    setup::npm_packages()?;
    setup::browser()?;
    setup::test_tools()?;
    setup::launcher()?;
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(npm().args(["run", "check"]))?;
    // The toolchain is installed before two builds ask for it.
    setup::wasm_cargo()?;
    // Much of each build runs on one core.
    std::thread::scope(|scope| {
        let site = scope.spawn(|| site::build(Profile::Optimised));
        lint_rust().and_then(|()| test_rust()).and(site.join().expect("building the site does not panic"))
    })?;
    run(npm().arg("test"))
}

fn lint_rust() -> Result<()> {
    run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    // The fuzz targets are a workspace of their own.
    run(cargo().args(["fmt", "--manifest-path", "fuzz/Cargo.toml", "--check"]))?;
    let mut lint_fuzzer = cargo();
    lint_fuzzer.args(["clippy", "--manifest-path", "fuzz/Cargo.toml", "--target-dir"]).arg(site::target());
    run(lint_fuzzer.args(["--", "-D", "warnings"]))?;
    let mut lint_wasm = setup::wasm_cargo()?;
    lint_wasm.args(["clippy", "--workspace", "--exclude", "xtask", "--lib", "--target", setup::WASM_TARGET]);
    run(lint_wasm.args(["--", "-D", "warnings"]))
}

fn test_rust() -> Result<()> {
    run(cargo().args(["test", "--workspace"]))?;
    let python = python::install("pandas")?.join("python");
    run(cargo()
        .args(["test", "--workspace", "--test", "it", "--", "--ignored", "pandas"])
        .env("NPULENS_PYTHON", python))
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
