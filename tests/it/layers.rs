//! The source keeps to the table of layers in `docs/architecture.md`.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Each layer with the module paths that it may use.
fn layers(manual: &str) -> Vec<(&str, Vec<&str>)> {
    let table = manual.lines().skip_while(|line| !line.starts_with("| Layer |")).skip(2);
    let rows = table.take_while(|line| !line.is_empty()).map(|line| line.split('|').collect::<Vec<_>>());
    rows.map(|cells| (quoted(cells[1])[0], quoted(cells[3]))).collect()
}

fn quoted(cell: &str) -> Vec<&str> {
    cell.split('`').skip(1).step_by(2).collect()
}

#[test]
fn no_layer_uses_one_that_it_may_not() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let (layers, paths) = (layers(&manual), Regex::new(r"crate::([\w:{]+)").unwrap());
    assert!(!layers.is_empty(), "docs/architecture.md has no table of layers");

    let mut breaches = Vec::new();
    for (layer, allowed) in layers {
        let is_allowed = |path: &str| path == "text" || allowed.iter().chain([&layer]).any(|it| path.starts_with(it));
        let files = WalkDir::new(root.join("src").join(layer)).into_iter().map(|entry| entry.unwrap().into_path());
        for file in files.filter(|path| path.extension().is_some_and(|it| it == "rs")) {
            let source = std::fs::read_to_string(&file).unwrap();
            let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
            let used = code.flat_map(|line| paths.captures_iter(line)).map(|found| found[1].to_owned());
            breaches.extend(used.filter(|path| !is_allowed(path)).map(|path| format!("{}: {path}", file.display())));
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}
