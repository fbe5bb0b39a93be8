use std::fmt::Write;

use itertools::Itertools;
use npulens::rules;

use crate::support::assert_generated;

const HEADING: &str = "## All rules\n";

#[test]
fn the_rule_reference_is_current() {
    let mut page = String::from("\nGenerated from the rules by `UPDATE_DOCS=1 cargo test rule_reference`.\n\n");
    page += "| Rule | Name | Fires when | Gives way to |\n|---|---|---|---|\n";
    for rule in rules::all() {
        let causes = rule.explained_by.iter().map(|id| format!("`{id}`")).join(", ");
        writeln!(page, "| `{}` | {} | {} | {causes} |", rule.id, (rule.name)().en, (rule.test)()).unwrap();
    }
    assert_generated("docs/rules.md", HEADING, &page);
}

#[test]
fn rule_ids_are_unique_and_their_causes_exist() {
    let ids: Vec<&str> = rules::all().map(|rule| rule.id).collect();
    assert!(ids.iter().all_unique());
    for cause in rules::all().flat_map(|rule| rule.explained_by) {
        assert!(ids.contains(cause), "{cause} is not a rule");
    }
}
