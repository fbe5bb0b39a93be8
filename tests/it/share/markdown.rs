//! The findings as Markdown.

use npulens::export::markdown::markdown;
use npulens::model::*;

fn report(title: &str, advice: &str, evidence: &str) -> Report {
    let text = |en: &str| Text { en: en.into(), zh: format!("中文{en}") };
    let finding = Finding {
        rule: "slow-rank".into(),
        severity: Severity::High,
        cost_us: Some(2_000.0),
        title: text(title),
        advice: text(advice),
        evidence: evidence.into(),
        ..Finding::default()
    };
    Report { step_us: Some(10_000.0), findings: vec![finding], ..Report::default() }
}

#[test]
fn a_finding_has_its_cost_advice_and_evidence() {
    let report = report("Rank 2 is late", "Set `pin_memory=True` and HCCL_ALGO.", "SELECT * FROM steps");
    let expected = "## npulens findings

A step takes 10.0 ms. Findings: 1. Checks passed: 0; skipped for want of data: 0.

### 1. Rank 2 is late

**High** · saves about 2.00 ms per step · 20.0% of the step · slow-rank

Set `pin_memory=True` and HCCL_ALGO.

```sql
SELECT * FROM steps
```
";
    assert_eq!(markdown(&report, Lang::En), expected);
    assert!(markdown(&report, Lang::Zh).contains("### 1. 中文Rank 2 is late"));
}

#[test]
fn the_verdict_and_the_budget_come_first() {
    let lines = [
        (Line::Compute(Some(Category::Matmul)), 8_000.0, None),
        (Line::Waiting(WaitCause::SlowRank), 2_000.0, Some(0)),
    ];
    let report = Report {
        verdict: Text { en: "Rank 2 is <slow>.".into(), zh: String::new() },
        budget: lines.map(|(line, time_us, finding)| BudgetLine { line, time_us, finding }).into(),
        ..report("Rank 2 is late", "", "")
    };
    let page = markdown(&report, Lang::En);
    assert_eq!(page.lines().nth(2), Some(r"**Rank 2 is \<slow\>.**"));
    assert!(page.contains("| Waiting | For a slow rank | 2.00 ms | 20.0% | 1 |\n\n### 1."), "{page}");
}

#[test]
fn text_from_a_profile_stays_text() {
    let title = "<img src=x> ![a](http://b) @all *c* _d_\n# e\u{1b}[0m `f";
    let page = markdown(&report(title, "- ``<b>`` www.g.example", "SELECT '\n```\n<b>'"), Lang::En);
    let lines: Vec<&str> = page.lines().collect();
    assert_eq!(lines[4], r"### 1. \<img src=x\> !\[a\](http\://b) \@all \*c\* \_d\_ \# e \[0m \`f");
    assert_eq!(lines[8], r"\- \`\`\<b\>\`\` www\.g.example");
    assert_eq!(lines[10..], ["````sql", "SELECT '", "```", "<b>'", "````"]);
}
