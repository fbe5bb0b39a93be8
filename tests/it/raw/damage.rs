//! Each kind of damage loses only itself, and becomes a notice.

use npulens::Session;
use npulens::files::Tree;
use npulens::import::raw::records::*;
use npulens::model::FileState;

use super::Read;
use super::capture::*;

const KERNELS: u32 = 30;

fn healthy() -> Capture {
    let mut capture = Capture::new(5);
    for task in 0..KERNELS {
        let at = 10 * i64::from(task);
        capture.operator(at, (1, task), "Add");
        capture.run((1, task), (at + 5, at + 9));
    }
    capture
}

/// The kernels that are left, and the kinds and counts of the notices.
fn outcome(read: &Read) -> (u32, Vec<(&str, u64)>) {
    (read.kernels().len() as u32, read.log.notices.iter().map(|notice| (&*notice.kind, notice.count)).collect())
}

#[test]
fn a_cut_anywhere_loses_one_record() {
    for at in [0, 64 * 7 + 20, 64 * KERNELS as usize - 10] {
        let mut capture = healthy();
        capture.bytes(TRACKS).drain(at..at + 10);
        let read = capture.read();
        assert_eq!(outcome(&read), (KERNELS - 1, vec![("truncated-file", 1), ("unmatched-task", 1)]));
        assert_eq!(read.log.files[&format!("PROF/{TRACKS}")].state, FileState::Damaged);
    }
}

#[test]
fn bad_magics_lose_their_own_records() {
    for records in [&[0][..], &[29], &[3, 5, 7], &[4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]] {
        let mut capture = healthy();
        records.iter().for_each(|record| capture.bytes(TRACKS)[64 * record] = 0);
        let lost = records.len() as u64;
        assert_eq!(
            outcome(&capture.read()),
            (KERNELS - lost as u32, vec![("bad-record", lost), ("unmatched-task", lost)])
        );
    }
}

#[test]
fn an_unknown_level_is_kept() {
    let mut capture = healthy();
    capture.call(1234, 1, (1, 2), "new layer");
    let read = capture.read();
    assert_eq!((outcome(&read), read.profile().detail.host_calls.len()), ((KERNELS, vec![]), 31));
}

/// Replaces the series at `path` by these slices of it.
fn slice(capture: &mut Capture, path: &str, slices: &[(u32, std::ops::Range<usize>)]) {
    let bytes = capture.files.remove(path).unwrap();
    slices.iter().for_each(|(number, range)| {
        capture.write(&path.replace("slice_0", &format!("slice_{number}")), &bytes[range.clone()])
    });
}

#[test]
fn aged_slices_lose_only_their_records_even_with_a_cut_end() {
    let mut capture = healthy();
    slice(&mut capture, TRACKS, &[(9, 150..1000), (10, 1000..1920)]);
    assert_eq!(outcome(&capture.read()), (KERNELS - 3, vec![("missing-slices", 9), ("unmatched-task", 3)]));
    capture.bytes(&TRACKS.replace("slice_0", "slice_10")).pop();
    assert_eq!(
        outcome(&capture.read()),
        (KERNELS - 4, vec![("missing-slices", 9), ("truncated-file", 1), ("unmatched-task", 4)])
    );
}

#[test]
fn a_missing_middle_slice_joins_no_strangers() {
    let mut capture = healthy();
    slice(&mut capture, TRACKS, &[(0, 0..90), (2, 218..1920)]);
    assert_eq!(
        outcome(&capture.read()),
        (KERNELS - 3, vec![("truncated-file", 1), ("missing-slices", 1), ("unmatched-task", 3)])
    );
}

#[test]
fn records_without_a_magic_skip_the_front_only_when_slices_aged() {
    const MEMORY: &str = "device_0/data/npu_mem.data.0.slice_0";
    for (slices, expected) in [([(1, 10..96)], [1, 2]), ([(0, 0..86)], [0, 1])] {
        let mut capture = Capture::new(5);
        (0..3).for_each(|hbm| capture.on_device("npu_mem.data", NpuMem { hbm, ..NpuMem::default() }));
        slice(&mut capture, MEMORY, &slices);
        assert_eq!(capture.read().profile().detail.memory.reserved_bytes, expected.map(Some));
    }
}

#[test]
fn a_start_without_an_end_and_an_impossible_time_are_reported() {
    let mut capture = healthy();
    capture.log(func::TASK_START, (1, 0), 0, 1);
    capture.log(func::TASK_END, (2, 0), 0, 1);
    capture.run((3, 0), (1, 1 << 40));
    let read = capture.read();
    assert_eq!(
        (outcome(&read), read.kernels()[0]),
        ((KERNELS, vec![("bad-record", 1), ("unpaired-task", 2)]), ("Add", 5))
    );
}

#[test]
fn a_gap_in_the_logs_counter_is_reported() {
    let mut capture = healthy();
    for (record, sequence) in capture.bytes(STARS).chunks_mut(64).zip((0..10).chain(12..)) {
        let head = StarsHead::new(record[0], sequence, 0, 0, 0);
        record[..2].copy_from_slice(&head.bits.to_le_bytes());
    }
    assert_eq!(outcome(&capture.read()), (KERNELS, vec![("lost-records", 1)]));
}

#[test]
fn a_stray_mark_stretches_no_step() {
    let mut capture = healthy();
    for (at, tag, step) in [(0, 0, 1), (9, 1, 1), (10, 0, 2), (1 << 40, 1, 2)] {
        capture.mark(at, step_tag::STEP_START + tag, NONE.into(), step);
    }
    let read = capture.read();
    assert_eq!(
        (read.steps(), read.notice("bad-record").unwrap().file.clone()),
        (vec![(1, 0, 9)], Some(format!("PROF/{TS_TRACK}")))
    );
}

#[test]
fn without_dictionaries_names_are_numbers() {
    let mut capture = healthy();
    let name = capture.key("Add").to_string();
    capture.files.retain(|path, _| !path.contains("_dic"));
    let read = capture.read();
    assert_eq!(
        (read.kernels().len(), read.kernels()[0].0, read.notice_kinds()),
        (30, &*name, vec!["missing-dictionary"])
    );
}

#[test]
fn every_file_is_accounted_for() {
    let mut capture = healthy();
    let unknown =
        ["FRAMEWORK/torch.novel", "device_0/data/ccu0.instr.0.slice_0", "host/data/aging.compact.novel.slice_0"];
    let needless = ["device_0/data/hbm.data.0.slice_0", "device_0/data/hwts.data.0.slice_0", &format!("{API}.done")];
    unknown.iter().chain(&needless).for_each(|path| capture.write(path, "bytes"));
    let read = capture.read();
    let noticed: Vec<_> = read
        .log
        .notices
        .iter()
        .map(|notice| (&*notice.kind, &notice.file.as_ref().unwrap()["PROF/".len()..]))
        .collect();
    assert_eq!(noticed, unknown.map(|path| ("unknown-file", path)));
    for path in capture.files.keys() {
        let is_ignored = unknown.contains(&&**path) || needless.contains(&&**path);
        assert_eq!(
            read.log.files[&format!("PROF/{path}")].state,
            if is_ignored { FileState::Ignored } else { FileState::Read },
            "{path}"
        );
    }
}

#[test]
fn a_damaged_info_file_is_made_up_for_by_the_other_folder() {
    let mut capture = healthy();
    capture.bytes("host/info.json").truncate(20);
    let read = capture.read();
    assert_eq!(
        (outcome(&read), us(read.profile().detail.host_calls.start_ns[1])),
        ((KERNELS, vec![("unreadable-file", 1)]), 10)
    );
}

#[test]
fn scrambled_bytes_never_panic() {
    let mut original = healthy();
    original.on_device(
        "ffts_profile.data",
        FftsPmu { head: original.head(func::TASK_PMU, 0, (1, 0)), end: cycles(6), ..FftsPmu::default() },
    );
    (0..6).for_each(|step| {
        original.mark(50 * step, step_tag::STEP_START + step as u16 % 2, NONE.into(), step as u64 / 2)
    });
    original.host_flip(100, (1, 0), 1);
    original.device_flip(104, (1, 0), 1);
    let mut random = fastrand::Rng::with_seed(11);
    let mut opened = 0;
    for _ in 0..150 {
        let mut capture = original.clone();
        for bytes in capture.files.values_mut().filter(|bytes| bytes.len() > 100) {
            for _ in 0..random.usize(..bytes.len() / 60) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.choice([0, 0xFF, 0x5A, bytes[at] ^ 1, bytes[at] ^ 0x80]).unwrap();
            }
        }
        opened += u32::from(Session::open(&capture.files().into_iter().collect::<Tree>()).is_ok());
    }
    assert!(opened > 100, "only {opened} damaged captures opened");
}
