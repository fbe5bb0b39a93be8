//! Each rule that puts a name from the profile into its evidence.

use npulens::Session;
use npulens::model::*;
use npulens::simulate::{Fault, Simulation, Spec};

use super::{Sketch, open};
use crate::support::*;

const HOSTILE: &str = "'); --\"\\u0041\\'%_\n\t\0\u{1b}\u{202e}</b>`";
const MB: i64 = 1_000_000;

fn rename(names: &mut [Sym], strings: &mut Strings) {
    for name in names {
        let renamed = format!("{}{HOSTILE}", &strings[*name]);
        *name = strings.intern(&renamed);
    }
}

fn rename_collectives(rank: &mut Rank) {
    rename(&mut rank.collectives.name, &mut rank.strings);
}

fn simulated(fault: Fault, change: fn(&mut Profile)) -> Session {
    let spec = Spec { data: 4, overlap: false, kernels_per_step: 52, faults: vec![fault], ..Spec::default() };
    let mut profiles: Vec<Profile> = Simulation::run(spec).unwrap().profiles().collect();
    profiles.iter_mut().for_each(change);
    Session::from_profiles(profiles)
}

#[track_caller]
fn assert_evidence_runs(session: &Session, rule: &str) {
    let evidence = &finding(session, rule).unwrap_or_else(|| panic!("{:?}", check(session, rule))).evidence;
    assert!(evidence.contains("</b>"), "no name is in {evidence}");
    assert!(!evidence.contains(['\t', '\0', '\u{1b}', '\u{202e}']), "{evidence:?}");
    assert!(!session.query(evidence).unwrap().is_empty(), "{evidence}");
}

#[test]
fn kernel_types() {
    let session = simulated(Fault::SlowKernels { rank: 2, share: 0.3 }, |profile| {
        rename(&mut profile.detail.kernels.op_type, &mut profile.rank.strings)
    });
    assert_evidence_runs(&session, "slow-rank");
}

#[test]
fn a_transport() {
    let session = simulated(Fault::SlowLink { rank: 1, peer: None, factor: 8.0 }, |profile| {
        rename(&mut profile.rank.links.transport, &mut profile.rank.strings)
    });
    assert_evidence_runs(&session, "slow-link");
}

#[test]
fn a_stalled_collective() {
    let rank = |id| {
        let turn = |sketch: Sketch, index: i64| {
            let start = index * 12 * MS;
            let dur = if index == 7 { 900 * MS } else { 2 * MS };
            sketch.kernel("Add", start, 10 * MS).collective("allReduce", start + 10 * MS, dur)
        };
        (0..8).fold(Sketch::rank(id), turn).with(|rank| {
            let position = Some(id);
            rank.groups.push(Group { id: 7, name: None, role: None, position, size: Some(2), members: vec![0, 1] });
            rank.collectives.elements.fill(Some(MB));
            rename_collectives(rank);
        })
    };
    assert_evidence_runs(&open([0, 1].map(rank)), "collective-stall");
}

#[test]
fn contended_collectives() {
    let copy = |ns| Collective { sdma_bytes: Some(200 * MB), sdma_ns: Some(ns), ..Collective::default() };
    let sketch = Sketch::rank(0).kernel("MatMul", 0, 40 * MS).collective_with("allReduce", 0, 20 * MS, copy(20 * MS));
    let sketch = sketch.collective_with("allReduce", 90 * MS, 10 * MS, copy(10 * MS));
    assert_evidence_runs(&open([sketch.with(rename_collectives)]), "bandwidth-contention");
}

#[test]
fn a_model() {
    let sketch = Sketch::rank(0).with(|rank| {
        let name = rank.strings.intern(HOSTILE);
        rank.static_memory.push(StaticBlock { op_name: name, model_name: name, bytes: 800, ..StaticBlock::default() });
    });
    assert_evidence_runs(&open([sketch]), "static-memory-peak");
}
