use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use npulens::rules;

const HEADING: &str = "## All rules\n";

#[test]
fn the_rule_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
    let written = std::fs::read_to_string(&path).unwrap();
    let mut page = written.split(HEADING).next().unwrap().to_owned() + HEADING;
    page += "\nGenerated from the rules by `UPDATE_DOCS=1 cargo test rule_reference`.\n\n";
    page += "| Rule | Name | Fires when | Gives way to |\n|---|---|---|---|\n";
    for rule in rules::all() {
        let causes = rule.explained_by.iter().map(|id| format!("`{id}`")).join(", ");
        writeln!(page, "| `{}` | {} | {} | {causes} |", rule.id, (rule.name)().en, (rule.test)()).unwrap();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    } else {
        assert!(written == page, "docs/rules.md is stale: run UPDATE_DOCS=1 cargo test rule_reference");
    }
}

#[test]
fn rule_ids_are_unique_and_their_causes_exist() {
    let ids: Vec<&str> = rules::all().map(|rule| rule.id).collect();
    assert!(ids.iter().all_unique());
    for cause in rules::all().flat_map(|rule| rule.explained_by) {
        assert!(ids.contains(cause), "{cause} is not a rule");
    }
}
