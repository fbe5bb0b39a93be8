//! The Memory view of real profiles.

use npulens::session::timeline::Indexes;

use super::*;

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_banner_has_the_figures_of_the_rank_that_is_shown() {
    let session = open_corpus("trimmed-static-mem");
    for rank in [0, 1] {
        let reserved = number(
            &session,
            &format!("SELECT reserved_mb FROM memory_components WHERE rank = {rank} AND component = 'PTA'"),
        );
        let banner = session.memory_view(rank).unwrap().verdict.unwrap().en;
        assert!(banner.contains(&format!("pool's {}", npulens::model::format_bytes(reserved * 1e6))), "{banner}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn memory_and_the_timeline_have_one_clock() {
    let session = open_corpus("torch-dp-text-level1");
    let view = session.memory_view(0).unwrap();
    assert_close(view.peak.unwrap().0, 69_000.0, 1_000.0);
    assert_close(view.peak_ns.unwrap(), view.peak.unwrap().0 * 1e3, 1.0);
    let first_us = view.curves.iter().map(|curve| curve.points[0].0).fold(0.0, f64::min);
    let (from_ns, _) = session.timeline(&mut Indexes::default()).outline().extent.unwrap();
    assert!(first_us < -100_000.0 && from_ns <= first_us * 1e3 + 1.0, "{from_ns} {first_us}");
}
