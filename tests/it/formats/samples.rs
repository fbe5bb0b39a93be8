//! Small inputs made of a few lines of text, and ways to look at what they give.

use std::io::{Cursor, Write};
use std::path::Path;

use npulens::Session;
use npulens::files::{File, Tree};
use npulens::model::*;

pub use crate::support::bytes_of;

/// The files at or below `path` whose names are `wanted`.
pub fn files_of(path: &Path, wanted: impl Fn(&str) -> bool) -> Vec<File> {
    Tree::from_disk(&[path]).unwrap().files().iter().filter(|file| wanted(file.name())).cloned().collect()
}

pub fn open_files(files: impl IntoIterator<Item = File>) -> Session {
    Session::open(&files.into_iter().collect()).unwrap()
}

/// Name, stream, start and duration.
pub type Work = (String, Option<u32>, Ns, Ns);

pub fn kernels(session: &Session, rank: u32) -> Vec<Work> {
    let strings = &session.job().rank(rank).unwrap().strings;
    let detail = session.detail(rank).unwrap();
    detail.kernels.iter().map(|row| (strings[row.name].to_owned(), row.stream, row.start_ns, row.dur_ns)).collect()
}

pub fn collectives(session: &Session, rank: u32) -> Vec<Work> {
    let rank = session.job().rank(rank).unwrap();
    rank.collectives.iter().map(|row| (rank.strings[row.name].to_owned(), None, row.start_ns, row.dur_ns)).collect()
}

/// The name of the file that a kind of data came from.
pub fn source(session: &Session, rank: u32, kind: DataKind) -> &str {
    session.job().rank(rank).unwrap().meta.sources[&kind].rsplit('/').next().unwrap()
}

pub fn file(path: &str, content: impl AsRef<[u8]>) -> File {
    File::in_memory(path, content.as_ref())
}

/// The English message for files that give nothing.
pub fn refusal(files: impl IntoIterator<Item = File>) -> String {
    Session::open(&files.into_iter().collect()).err().expect("nothing opens").message.en
}

pub fn rank_ids(session: &Session) -> Vec<u32> {
    session.job().ranks.iter().map(|rank| rank.id).collect()
}

/// The kinds of the notices that are about a file.
pub fn file_notices(session: &Session) -> Vec<&str> {
    session.report().notices.iter().filter(|notice| notice.file.is_some()).map(|notice| &*notice.kind).collect()
}

/// Two kernels and a collective.
pub const KERNEL_TABLE: &str = "\
Step Id,Stream ID,Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,aic_mac_ratio
7,2,MatMul,MatMulV2,AI_CORE,1767225600000100.001\t,1500.250,\"\"\"64,128;128,256\"\"\",0.5
7,2,Add,Add,AI_VECTOR_CORE,1767225600001700.003\t,20.5,\"\"\"64,256\"\"\",0.0
7,N/A,hcom_allReduce__128_0_1,hcom_allReduce_,HCCL,1767225600001800.007\t,300.125,N/A,N/A
";

pub fn sample_kernels() -> Vec<Work> {
    vec![
        ("MatMul".into(), Some(2), 1_767_225_600_000_100_001, 1_500_250),
        ("Add".into(), Some(2), 1_767_225_600_001_700_003, 20_500),
    ]
}

pub const STEP_TABLE: &str = "\
Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble
7,1520.75,300.125,0,300.125,179.256,2000.131,0
";

/// The collective of [`KERNEL_TABLE`] with its start rounded, and one more.
pub const COMMUNICATION: &str = r#"{"step7": {"p2p": {}, "collective": {
"hcom_allReduce__128_0_1@3985310405473756128": {
  "Communication Time Info": {"Start Timestamp(us)": 1767225600001800.0, "Elapse Time(ms)": 0.300125},
  "Communication Bandwidth Info": {
    "HCCS": {"Transit Size(MB)": 4.0, "Transit Time(ms)": 0.2, "Size Distribution": {"2.0": [2, 0.2]}},
    "SDMA": {"Transit Size(MB)": 4.0, "Transit Time(ms)": 0.2, "Size Distribution": {}},
    "RDMA": {"Transit Size(MB)": 1e-06, "Transit Time(ms)": 0.05, "Size Distribution": {"1e-06": [1, 0.05]}}}},
"hcom_allGather__128_1_1@3985310405473756128": {
  "Communication Time Info": {"Start Timestamp(us)": 1767225600002200.0, "Elapse Time(ms)": 0.1}},
"Total Op Info": {"Communication Time Info": {"Elapse Time(ms)": 0.400125}}}}}"#;

/// A PyTorch capture of `rank` in `folder` that ended `seconds` into 2026 after one second.
pub fn capture(folder: &str, rank: u32, seconds: i64) -> Vec<File> {
    let end = (1_767_225_600 + seconds) * 1_000_000_000;
    let info = format!(
        r#"{{"start_info": {{"start_monotonic": 5000000000}},
            "end_info": {{"collectionTimeEnd": {end}, "MonotonicTimeEnd": 6000000000}}}}"#
    );
    vec![
        file(&format!("{folder}/profiler_info_{rank}.json"), info),
        file(&format!("{folder}/ASCEND_PROFILER_OUTPUT/kernel_details.csv"), KERNEL_TABLE),
        file(&format!("{folder}/ASCEND_PROFILER_OUTPUT/step_trace_time.csv"), STEP_TABLE),
    ]
}

/// A zip of `files`, with every entry in the zip64 form if it is `large`.
pub fn zip_of(files: &[File], method: zip::CompressionMethod, large: bool) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(method).large_file(large);
    for file in files {
        archive.start_file(&file.path, options).unwrap();
        archive.write_all(&bytes_of(file)).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn zipped(files: &[File]) -> Vec<u8> {
    zip_of(files, zip::CompressionMethod::Deflated, false)
}

pub fn tarred(files: &[File]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for file in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.size);
        archive.append_data(&mut header, &file.path, file.open().unwrap()).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
