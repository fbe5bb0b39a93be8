//! The static site: the crate as WebAssembly, its JavaScript bindings, and the page around them.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;
use wasm_bindgen_cli_support::Bindgen;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::setup::{self, WASM_TARGET};
use crate::{npm, root, run, www};

/// Query planning recurses deeply, and the linker's default is 1 MiB.
const STACK_BYTES: u32 = 8 << 20;
/// Otherwise whole analyses are inlined into their one caller, and a browser takes twice as long to optimise them.
const MAX_INLINED_FRAME_BYTES: u32 = 96;

#[derive(Clone, Copy)]
pub enum Profile {
    Dev,
    Optimised,
    /// Optimised across crates too, which takes minutes longer.
    Published,
}

pub fn build(profile: Profile) -> Result<()> {
    setup::npm_packages()?;
    bind(&compile("npulens", profile)?)?;
    run(npm().args(["run", "--silent", "build"]))?;
    eprintln!("The site is in {}", www().join("dist").display());
    Ok(())
}

/// Builds the site and packs it, in a folder `npulens`.
pub fn zip(profile: Profile) -> Result<()> {
    build(profile)?;
    let (site, path) = (www().join("dist"), www().join("npulens-site.zip"));
    let mut archive = ZipWriter::new(File::create(&path)?);
    for entry in WalkDir::new(&site).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = Path::new("npulens").join(entry.path().strip_prefix(&site)?);
            archive.start_file_from_path(name, SimpleFileOptions::default())?;
            std::io::copy(&mut File::open(entry.path())?, &mut archive)?;
        }
    }
    archive.finish()?;
    eprintln!("The zip is {}", path.display());
    Ok(())
}

/// Where cargo puts what it builds.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Builds a package of the workspace as a WebAssembly module.
pub fn compile(package: &str, profile: Profile) -> Result<PathBuf> {
    let (name, folder) = match profile {
        Profile::Dev => ("dev", "debug"),
        Profile::Optimised => ("wasm", "wasm"),
        Profile::Published => ("wasm-published", "wasm-published"),
    };
    let target = target();
    let mut cargo = setup::wasm_cargo()?;
    cargo.args(["rustc", "-p", package, "--lib", "--crate-type", "cdylib", "--target", WASM_TARGET, "--profile", name]);
    cargo.arg("--target-dir").arg(&target).arg("--").arg(format!("-Clink-arg=-zstack-size={STACK_BYTES}"));
    if matches!(profile, Profile::Published) {
        cargo.arg(format!("-Cllvm-args=-inline-max-stacksize={MAX_INLINED_FRAME_BYTES}"));
    }
    run(&mut cargo)?;
    Ok(target.join(WASM_TARGET).join(folder).join(format!("{package}.wasm")))
}

/// Bindings are kept beside the module that they were made from, because making them is slow.
fn bind(module: &Path) -> Result<()> {
    let bindings = module.with_file_name("bindings");
    if !setup::is_newer(&bindings.join("npulens.js"), module) {
        let mut bindgen = Bindgen::new();
        bindgen.input_path(module).web(true)?.omit_default_module_path(true).remove_name_section(true).demangle(false);
        bindgen.generate(&bindings)?;
    }
    let generated = www().join("generated");
    std::fs::create_dir_all(&generated)?;
    for name in ["npulens.js", "npulens_bg.wasm"] {
        std::fs::copy(bindings.join(name), generated.join(name))?;
    }
    Ok(())
}
