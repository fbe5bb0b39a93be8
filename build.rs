//! Marks corpus tests as skipped, rather than passed, when `NPULENS_CORPUS` is not set.

fn main() {
    println!("cargo::rerun-if-env-changed=NPULENS_CORPUS");
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    if std::env::var_os("NPULENS_CORPUS").is_some() {
        println!("cargo::rustc-cfg=corpus");
    }
}
