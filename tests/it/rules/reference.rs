use std::fmt::Write;

use itertools::Itertools;
use npulens::rules::{self, Nature};

use crate::support::assert_generated;

const HEADING: &str = "## All rules\n";

#[test]
fn the_rule_reference_is_current() {
    let mut page = String::from("\nGenerated from the rules by `UPDATE_DOCS=1 cargo test rule_reference`.\n");
    let sections = [
        (Nature::Fault, "Faults"),
        (Nature::Cause, "Causes that tuning can remove"),
        (Nature::Threshold, "Thresholds"),
        (Nature::Remainder, "Large lines without a known cause"),
    ];
    for (nature, heading) in sections {
        writeln!(page, "\n### {heading}").unwrap();
        for rule in rules::all().filter(|rule| rule.nature == nature) {
            writeln!(page, "\n#### `{}`: {}\n", rule.id, (rule.name)().en).unwrap();
            writeln!(page, "- **Example.** {}\n- **Why it matters.** {}", rule.example, rule.why).unwrap();
            writeln!(page, "- **What it checks.** {}", (rule.test)()).unwrap();
        }
    }
    assert_generated("docs/rules.md", HEADING, &page);
}

#[test]
fn rule_ids_are_unique() {
    assert!(rules::all().map(|rule| rule.id).all_unique());
}
