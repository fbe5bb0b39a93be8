//! A link carries the overview and the findings, and says what it had to leave out.

use npulens::export::link;
use npulens::model::{Finding, Report};
use npulens::session::share::Linked;

use super::*;
use crate::support::open_corpus;

const ROOM: usize = 7_900;

/// The findings as a link has them, without what leads into the data.
fn shown(report: &Report) -> Vec<Finding> {
    report.findings.iter().map(|finding| Finding { evidence: String::new(), focus: None, ..finding.clone() }).collect()
}

fn shortening(linked: &Linked) -> Option<&str> {
    linked.report.notices.iter().find(|notice| notice.kind == "shortened-link").map(|notice| &*notice.message.en)
}

#[test]
fn a_small_job_travels_whole() {
    let session = simulated(small_job());
    let text = session.link(usize::MAX);
    assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)));
    let linked = Linked::open(&text).unwrap();
    assert!(!linked.report.findings.is_empty());
    assert_eq!(linked.report.findings, shown(session.report()));
    assert_eq!(linked.report.checks, session.report().checks);
    assert_eq!(linked.overview.times, session.overview(None).times);
    assert_eq!(linked.overview.steps.len(), 3);
    assert_eq!(shortening(&linked), None);
}

#[test]
fn a_big_job_keeps_its_findings_and_its_slow_rank() {
    let faults = vec![Fault::SlowKernels { rank: 201, share: 0.3 }];
    let lean = Spec { host_calls: false, counters: false, comm_tasks: false, memory: false, ..Spec::default() };
    let session = simulated(Spec { data: 256, kernels_per_step: 52, ranks_per_host: 16, faults, ..lean });
    let text = session.link(ROOM);
    assert!(text.len() <= ROOM);
    let linked = Linked::open(&text).unwrap();
    assert_eq!(linked.report.findings, shown(session.report()));
    assert_eq!(linked.overview.ranks, 256);
    assert!(linked.overview.times.iter().any(|time| time.rank == 201));
    assert!(shortening(&linked).unwrap().contains(&format!("all but {} ranks", linked.overview.times.len())));
}

#[test]
fn any_room_is_met_and_the_first_finding_goes_last() {
    let session = simulated(small_job());
    let whole = session.link(usize::MAX).len();
    for room in [whole - 1, whole * 3 / 4, 3_000, 2_200, 900] {
        let text = session.link(room);
        assert!(text.len() <= room, "{} characters in a room of {room}", text.len());
        let linked = Linked::open(&text).unwrap();
        assert!(shortening(&linked).is_some(), "{room}");
        if room >= 3_000 {
            assert_eq!(linked.report.findings[0], shown(session.report())[0]);
        }
    }
}

#[test]
fn a_cut_link_and_a_newer_one_are_told_apart() {
    let text = simulated(small_job()).link(ROOM);
    let mut random = fastrand::Rng::with_seed(7);
    for length in (0..40).map(|_| random.usize(..text.len() - 8)).chain([0, 1, 2]) {
        assert!(Linked::open(&text[..length]).unwrap_err().en.contains("incomplete"), "{length}");
    }
    assert!(Linked::open(&text.replacen('1', "2", 1)).unwrap_err().en.contains("newer npulens"));
}

#[test]
fn no_link_ends_in_punctuation() {
    for step_us in 0..1_000 {
        let report = Report { step_us: Some(step_us.into()), ..Report::default() };
        let text = link::encode(&report).unwrap();
        assert!(text.ends_with(char::is_alphanumeric), "{text}");
        assert_eq!(link::decode::<Report>(&text).unwrap(), report);
    }
}

#[test]
fn what_a_link_unpacks_to_is_bounded() {
    use base64::Engine;
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(&vec![0; 4 << 20]).unwrap();
    let text = format!("1.{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(encoder.finish().unwrap()));
    assert!(Linked::open(&text).unwrap_err().en.contains("unpacks to more"));

    let endless = link::encode(&BTreeMap::from([("steps", u32::MAX)])).unwrap();
    assert_eq!(Linked::open(&endless).unwrap().overview.steps.len(), 1 << 20);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn real_jobs_keep_all_findings_and_ranks() {
    for folder in ["torch-pp2dp2", "torch-dp-text-level1", "torch-dp-db-level1", "torch-single-2026"] {
        let session = open_corpus(folder);
        let linked = Linked::open(&session.link(ROOM)).unwrap();
        println!("{folder}: {} characters whole; {:?}", session.link(usize::MAX).len(), shortening(&linked));
        assert_eq!(linked.report.findings, shown(session.report()), "{folder}");
        assert_eq!(linked.overview.times, session.overview(None).times, "{folder}");
    }
}
