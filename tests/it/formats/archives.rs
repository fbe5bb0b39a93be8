//! Archives give what their files give.

use std::io::{Read, Seek, SeekFrom};

use npulens::files::{File, Tree};
use zip::CompressionMethod;

use super::samples::*;
use crate::support::*;

fn two_ranks() -> Vec<File> {
    [capture("job/a_ascend_pt", 0, 0), capture("job/b_ascend_pt", 1, 0)].concat()
}

#[track_caller]
fn assert_two_ranks(files: impl IntoIterator<Item = File>) {
    let session = open_files(files);
    assert_eq!((rank_ids(&session), file_notices(&session)), (vec![0, 1], vec![]));
    assert_eq!([kernels(&session, 0), kernels(&session, 1)], [sample_kernels(), sample_kernels()]);
}

#[test]
fn every_kind_of_archive_gives_the_same_job() {
    let files = two_ranks();
    assert_two_ranks([file("job.zip", zipped(&files))]);
    assert_two_ranks([file("JOB.ZIP", zip_of(&files, CompressionMethod::Stored, false))]);
    assert_two_ranks([file("job.zip", zip_of(&files, CompressionMethod::Deflated, true))]);
    assert_two_ranks([file("job.tar", tarred(&files))]);
    assert_two_ranks([file("job.tar.gz", gzipped(tarred(&files)))]);
    assert_two_ranks([file("job.tgz", gzipped(tarred(&files)))]);
    assert_two_ranks([file("unpacked-by-the-browser.tar.gz", tarred(&files))]);
    assert_two_ranks([file("download", zipped(&files))]);
    assert_two_ranks(files.iter().map(|plain| file(&format!("{}.gz", plain.path), gzipped(bytes_of(plain)))));
}

#[test]
fn one_archive_per_rank_alone_or_inside_another() {
    let ranks = [file("0.zip", zipped(&capture("x", 0, 0))), file("1.tar.gz", gzipped(tarred(&capture("x", 1, 0))))];
    assert_two_ranks(ranks.clone());
    assert_two_ranks([file("all.zip", zipped(&ranks))]);
    assert_two_ranks([file("all.tar.gz", gzipped(tarred(&ranks)))]);
}

#[test]
fn a_zip_made_on_macos_or_windows_gives_the_same_job() {
    let renamed = |rename: &dyn Fn(&File) -> String| -> Vec<File> {
        two_ranks().iter().map(|original| file(&rename(original), bytes_of(original))).collect()
    };
    let forks = two_ranks().into_iter().map(|file| format!("__MACOSX/{}/._{}", file.folder(), file.name()));
    let mut macos = renamed(&|file| format!("性能数据/{}", file.path));
    macos.extend(forks.chain(["job/.DS_Store".into()]).map(|path| file(&path, b"\0\x05\x16\x07")));
    assert_two_ranks([file("归档.zip", zipped(&macos))]);

    // Windows in Chinese writes names in GBK: these two are 甲 and 乙.
    let mut windows =
        zipped(&renamed(&|file| file.path.replace("/a_", "/@A_").replace("/b_", "/@B_").replace('/', "\\")));
    for (placeholder, gbk) in [(b"\\@A_", b"\\\xbc\xd7_"), (b"\\@B_", b"\\\xd2\xd2_")] {
        while let Some(at) = windows.windows(4).position(|bytes| bytes == placeholder) {
            windows[at..at + 4].copy_from_slice(gbk);
        }
    }
    assert_two_ranks([file("job.zip", windows)]);
}

#[test]
fn an_archive_beside_its_own_content_counts_once() {
    let session = open_files(two_ranks().into_iter().chain([file("job.zip", zipped(&two_ranks()))]));
    assert_eq!((rank_ids(&session), session.other_runs().len()), (vec![0, 1], 1));
}

#[test]
fn a_compressed_file_can_be_read_anywhere() {
    let words = 11 << 20;
    let content: Vec<u8> = (0..words as u32).flat_map(|word| (word / 64).to_le_bytes()).collect();
    let (first, second) = content.split_at(3_000_001);
    let tree: Tree = [file("numbers.gz", [gzipped(first), gzipped(second)].concat())].into_iter().collect();
    let tree = tree.unpacked();
    let mut reader = tree.files()[0].open().unwrap();
    assert_eq!(reader.seek(SeekFrom::End(0)).unwrap(), content.len() as u64);
    for start in [9 << 20, 2_999_990, (1 << 20) - 5, 0, content.len() - 1000, (8 << 20) - 1] {
        let mut bytes = [0; 1000];
        reader.seek(SeekFrom::Start(start as u64)).unwrap();
        reader.read_exact(&mut bytes).unwrap();
        assert_eq!(bytes, content[start..start + 1000], "at {start}");
    }
}

#[test]
fn a_cut_off_tar_keeps_its_whole_files() {
    let tar = tarred(&two_ranks());
    for archive in [file("job.tar", &tar[..3700]), file("job.tar.gz", gzipped(&tar[..3700]))] {
        let session = open_files([archive]);
        assert_eq!(kernels(&session, 0), sample_kernels());
        assert!(notice(&session, "truncated-file").unwrap().message.en.contains("job.tar"));
    }
    let compressed = gzipped(&tar);
    let session = open_files([file("job.tar.gz", &compressed[..compressed.len() - 6])]);
    assert_eq!((rank_ids(&session), file_notices(&session)), (vec![0, 1], vec!["truncated-file"]));
}

#[test]
fn a_bad_archive_is_named_and_costs_nothing_else() {
    let zip = zipped(&two_ranks());
    let cases = [
        (file("cut.zip", &zip[..zip.len() / 2]), "cut.zip is cut off"),
        (file("text.zip", "hello"), "not the archive"),
        (file("job.7z", "7z"), "not supported"),
        (file("empty.tar.gz", ""), "is empty"),
    ];
    for (archive, message) in cases {
        assert!(refusal([archive.clone()]).contains(message), "{}", refusal([archive]));
        assert_eq!(rank_ids(&open_files(two_ranks().into_iter().chain([archive]))), [0, 1]);
    }
}

#[test]
fn a_wrong_checksum_is_reported() {
    let mut compressed = gzipped(KERNEL_TABLE);
    let checksum = compressed.len() - 8;
    compressed[checksum] ^= 1;
    assert!(refusal([file("kernel_details.csv.gz", compressed)]).contains("checksum is wrong"));
}

#[test]
fn archives_past_a_limit_are_refused() {
    let nested = (0..5).fold(file("kernel_details.csv", KERNEL_TABLE), |inner, _| file("a.zip", zipped(&[inner])));
    assert!(refusal([nested]).contains("more than 4 deep"));

    let mut claims = zipped(&[file("kernel_details.csv", KERNEL_TABLE)]);
    let directory = claims.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    let size = directory + 24;
    claims[size..size + 4].copy_from_slice(&4_000_000_000u32.to_le_bytes());
    assert!(refusal([file("large.zip", &claims)]).contains("unpacks to more than 2.00 GB"));
    claims[size..size + 4].copy_from_slice(&10u32.to_le_bytes());
    assert!(refusal([file("understated.zip", &claims)]).contains("unpacks to more"));
}

#[test]
fn an_entry_stays_inside_its_archive() {
    let archive = file("in/a.zip", zipped(&[file("../../kernel_details.csv", KERNEL_TABLE)]));
    assert_eq!(Tree::from_iter([archive]).unpacked().files()[0].path, "in/a.zip/kernel_details.csv");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn each_real_form_is_the_same_zipped_and_tarred() {
    let forms = [
        ("raw-910b-matmul-2026/input", ""),
        ("raw-910b-matmul-2026/expected", ".csv"),
        ("raw-910b-matmul-2026/expected", ".json"),
        ("raw-910b-matmul-2026/expected", ".db"),
        ("torch-dp-text-level1/input", ".csv"),
        ("torch-dp-text-level1/input", "trace_view.json"),
        ("torch-dp-db-level1/input", ""),
    ];
    for (folder, ending) in forms {
        let files = files_of(&corpus(folder), |name| name.ends_with(ending));
        let (plain, tar) = (open_files(files.clone()), tarred(&files));
        for archive in [file("a.zip", zipped(&files)), file("a.tar.gz", gzipped(&tar)), file("a.tar", &tar)] {
            let packed = open_files([archive]);
            assert_eq!((rank_ids(&packed), file_notices(&packed)), (rank_ids(&plain), file_notices(&plain)));
            for rank in rank_ids(&plain) {
                assert!(!kernels(&plain, rank).is_empty());
                assert_eq!(kernels(&packed, rank), kernels(&plain, rank));
                assert_eq!(collectives(&packed, rank), collectives(&plain, rank));
            }
        }
    }
}
