//! The pages of the manual that can be followed as they stand.

use std::path::Path;
use std::process::{Command, Output};

use crate::support::{NPULENS, stderr};

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)).unwrap()
}

/// A page's fenced blocks of one language, as one program.
fn program(name: &str, language: &str) -> String {
    let page = page(name);
    let blocks = page.split("```").skip(1).step_by(2);
    let program: String = blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect();
    assert!(!program.is_empty(), "no {language} blocks");
    program
}

#[track_caller]
fn run(interpreter: &mut Command, program: &str, folder: &Path) -> Output {
    let inherited = std::env::var_os("PATH").unwrap();
    let ours = Path::new(NPULENS).parent().unwrap().to_owned();
    let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    let output = interpreter.arg("-c").arg(program).current_dir(folder).env("PATH", path).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    output
}

fn follow(page: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new("sh").arg("-ex"), &program(page, "sh"), folder.path());
    folder
}

#[test]
fn the_recipes_catch_a_regression_and_pack_a_job() {
    let folder = follow("recipes.md");
    assert!(std::fs::read_to_string(folder.path().join("comment.md")).unwrap().contains("FlashAttentionScoreGrad"));
    assert!(folder.path().join("job.npulens").is_file());
}

#[test]
#[ignore = "needs pandas; `cargo xtask test` installs it and runs this"]
fn the_recipe_for_pandas_prints_a_table() {
    let folder = follow("recipes.md");
    let python = std::env::var_os("NPULENS_PYTHON").unwrap_or("python3".into());
    let output = run(&mut Command::new(python), &program("recipes.md", "python"), folder.path());
    assert!(String::from_utf8(output.stdout).unwrap().contains("FlashAttentionScore"));
}

#[test]
fn the_worked_cases_quote_the_verdicts_that_their_commands_print() {
    let folder = tempfile::tempdir().unwrap();
    let printed = run(Command::new("sh").arg("-e"), &program("cases.md", "sh"), folder.path()).stdout;
    let (printed, page) = (String::from_utf8(printed).unwrap(), page("cases.md"));
    let verdicts: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("> ")).collect();
    assert_eq!(verdicts.len(), 3);
    verdicts.iter().for_each(|verdict| assert!(printed.contains(verdict), "{verdict}"));
}

#[test]
fn the_page_for_agents_names_only_fields_that_the_report_has() {
    let report = std::fs::read(follow("agents.md").path().join("report.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    for field in ["verdict", "notices", "step_kind", "step_us", "budget", "checks"] {
        assert!(!report[field].is_null(), "{field}");
    }
    for field in ["time_us", "cost_us", "confirmed", "ranks", "advice", "evidence", "rule", "variant"] {
        assert!(!report["findings"][0][field].is_null(), "{field}");
    }
}
