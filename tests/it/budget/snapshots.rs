//! Whole reports of generated jobs, so that any change of wording or order is seen. `INSTA_UPDATE=always` renews them.

use crate::cli::npulens;
use crate::support::stderr;

/// The text report on the job that `npulens simulate` writes with these options.
fn report(options: &str, lang: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let job = folder.path().join("job");
    let arguments: Vec<&str> = ["simulate"].into_iter().chain(options.split(' ')).chain(["-o"]).collect();
    let written = npulens(&arguments, &job);
    assert!(written.status.success(), "{}", stderr(&written));
    let output = npulens(&["report", "--lang", lang], &job);
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

const PIPELINE: &str = "--format tables --pipeline 4 --data 2 --micro-batches 2 --kernels 52 --fault kernels:5:0.2";

#[test]
fn a_healthy_job() {
    insta::assert_snapshot!(report("--data 4 --kernels 100", "en"));
}

#[test]
fn a_slow_card_beside_a_bubble() {
    insta::assert_snapshot!(report(PIPELINE, "en"));
}

#[test]
fn a_slow_card_beside_a_bubble_in_chinese() {
    insta::assert_snapshot!(report(PIPELINE, "zh"));
}

#[test]
fn one_host_of_two() {
    let options = "--format tables --data 4 --tensor 4 --kernels 52 --fault host:13:0.4 --only 0,1,2,3,4,5,6,7";
    insta::assert_snapshot!(report(options, "en"));
}

#[test]
fn serving_with_hot_experts() {
    insta::assert_snapshot!(report(
        "--format tables --serve --graph --data 4 --expert 4 --steps 8 --kernels 100 --fault experts:1:2",
        "en"
    ));
}
