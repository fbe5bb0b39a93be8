//! A random word is planted wherever a name can be, in each input format, and must be in nothing that is shared.

use std::path::{Path, PathBuf};

use npulens::export::vendor::Archive;
use npulens::model::{Lang, group_hash};
use npulens::session::share::Linked;
use npulens::simulate::{Format, Simulation};

use super::*;
use crate::support::corpus;

/// The files of a capture, to be edited before they are opened.
#[derive(Clone)]
pub struct Files(Entries);

impl Files {
    pub fn of_folder(folder: &Path) -> Files {
        let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
        let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
        let unpacked = |path: PathBuf| match (name(&path).strip_suffix(".gz"), std::fs::read(&path).unwrap()) {
            (Some(name), packed) => {
                let mut bytes = Vec::new();
                flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
                (name.to_owned(), bytes)
            }
            (None, bytes) => (name(&path), bytes),
        };
        Files(paths.filter(|path| path.is_file()).map(unpacked).collect())
    }

    fn simulated(format: Format) -> Files {
        let mut archive = Archive::new(Vec::new());
        Simulation::run(Spec { stack_depth: 2, ..small_job() }).unwrap().write(format, &mut archive).unwrap();
        Files(unzip(&archive.finish().unwrap()))
    }

    pub fn moved(self, mut to: impl FnMut(&str) -> String) -> Files {
        Files(self.0.into_iter().map(|(path, bytes)| (to(&path), bytes)).collect())
    }

    pub fn with(mut self, path: &str, content: &str) -> Files {
        self.0.insert(path.to_owned(), content.into());
        self
    }

    /// In a binary file, only a text of the same length leaves the rest intact.
    pub fn replaced(mut self, old: &str, new: &str) -> Files {
        let finder = memchr::memmem::Finder::new(old);
        for bytes in self.0.values_mut().filter(|bytes| old.len() == new.len() || str::from_utf8(bytes).is_ok()) {
            let (mut edited, mut done) = (Vec::new(), 0);
            for at in finder.find_iter(bytes) {
                edited.extend_from_slice(&bytes[done..at]);
                edited.extend_from_slice(new.as_bytes());
                done = at + old.len();
            }
            edited.extend_from_slice(&bytes[done..]);
            *bytes = edited;
        }
        self
    }

    pub fn open(&self) -> Session {
        Session::open(&self.0.iter().map(|(path, bytes)| File::in_memory(path.clone(), &bytes[..])).collect()).unwrap()
    }
}

/// All that the Share dialog makes. A report file is the app followed by one of the bundles.
pub struct Forms {
    pub bundle: Vec<u8>,
    pub summary: Vec<u8>,
    pub link: String,
    pub markdown: String,
}

impl Forms {
    pub fn of(session: &Session) -> Forms {
        let [bundle, summary] =
            [false, true].map(|summary| pack(session, &PackOptions { summary, ..Default::default() }));
        let markdown = session.markdown(Lang::En) + &session.markdown(Lang::Zh);
        Forms { bundle, summary, link: session.link(usize::MAX), markdown }
    }

    #[track_caller]
    pub fn assert_without(&self, secrets: &[&str]) {
        let entries = [&self.bundle, &self.summary].into_iter().flat_map(|bundle| unzip(bundle));
        // Markdown escapes punctuation.
        let texts = [("link", unpack_link(&self.link)), ("markdown", self.markdown.replace('\\', "").into_bytes())];
        for (name, bytes) in entries.chain(texts.map(|(name, bytes)| (name.to_owned(), bytes))) {
            for secret in secrets {
                let Some(at) = memchr::memmem::find(&bytes, secret.as_bytes()) else { continue };
                let around = &bytes[at.saturating_sub(80)..bytes.len().min(at + 80)];
                panic!("{name} holds {secret}: {}", String::from_utf8_lossy(around));
            }
        }
    }
}

/// The reader has the sender's tables, findings, advice and evidence, and the evidence runs.
#[track_caller]
pub fn assert_reads_alike(session: &Session, forms: &Forms) {
    let (copy, sent) = (open(&[&forms.bundle]), session.report());
    assert_same_but_for_stand_ins(session, &copy);
    for read in [copy.report(), open(&[&forms.summary]).report()] {
        assert_eq!((&read.findings, &read.checks), (&sent.findings, &sent.checks));
    }
    for evidence in sent.findings.iter().map(|finding| &finding.evidence).filter(|evidence| !evidence.is_empty()) {
        assert_eq!(copy.query(evidence).unwrap().rows.len(), session.query(evidence).unwrap().rows.len(), "{evidence}");
    }
    let words = |findings: &[npulens::model::Finding]| -> Vec<_> {
        findings.iter().map(|finding| (finding.title.clone(), finding.advice.clone())).collect()
    };
    assert_eq!(words(&Linked::open(&forms.link).unwrap().report.findings), words(&sent.findings));
    assert!(forms.markdown.starts_with(&npulens::export::markdown::markdown(sent, Lang::En)));
}

/// The texts of a job that say where it ran, found by what its importers made of them.
fn names_in(session: &Session) -> Vec<String> {
    let stack_folders = regex::Regex::new(r"(?m)^(/[^(:\n]*?)/(?:lib/python[^(:\n]*|[^/(:\n]*)[(:]").unwrap();
    let mut names = std::collections::BTreeSet::new();
    for rank in &session.job().ranks {
        names.extend(rank.meta.host.clone());
        names.extend(rank.groups.iter().filter_map(|group| group.name.clone()));
        let texts = rank.strings.iter().flat_map(|(_, text)| stack_folders.captures_iter(text));
        names.extend(texts.map(|found| found[1].to_owned()));
    }
    // Shorter ones also occur by chance. The longest go first, since others may be a part of them.
    let mut names: Vec<String> = names.into_iter().filter(|name| name.len() > WORD_LENGTH).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names
}

const WORD_LENGTH: usize = 6;

/// `name` in as many bytes, with `word` over the beginning of each of its parts that is long enough.
fn overwritten(name: &str, word: &str) -> String {
    let overwrite = |part: &str| part.get(WORD_LENGTH..).map_or(part.to_owned(), |rest| format!("{word}{rest}"));
    name.split('/').map(overwrite).collect::<Vec<_>>().join("/")
}

fn plant(files: &Files, word: &str) -> Files {
    let mut files = files.clone();
    for name in names_in(&files.open()) {
        let new = overwritten(&name, word);
        files = files.replaced(&name, &new).replaced(&group_hash(&name).to_string(), &group_hash(&new).to_string());
    }
    let environment = format!(r#""ENV_VARIABLES": {{"{word}": "{word}", "HCCL_RDMA_TC": "{word}"}}, "unused":"#);
    files = files.replaced(r#""ENV_VARIABLES":"#, &environment);
    // A GPU trace says what its writer chose, and is called so too.
    let header = format!(r#""host_name": "{word}-7", "environ": {{"TOKEN": "{word}"}}, "traceEvents":"#);
    files = files.replaced(r#""traceEvents":"#, &header);
    for key in [r#""pg_name": ""#, r#""Process Group Name": ""#] {
        files = files.replaced(key, &format!("{key}{word}"));
    }
    files = files.replaced(r#""pg_desc": "undefined"#, &format!(r#""pg_desc": "{word}"#));
    files = files.moved(|path| match path.rsplit_once('/').unwrap_or(("", path)) {
        (_, name) if name.ends_with(".pkl") || name.ends_with(".trace.json") || name.starts_with("Qwen") => {
            path.replace(name, &format!("{word}_{name}"))
        }
        _ => path.to_owned(),
    });
    // The profiler's own folders say what is in them.
    let own = regex::Regex::new(
        r"^(ASCEND_|PROF_|FRAMEWORK|host$|device_|data$|sqlite$|mindstudio_|cluster_|rank\d|OPPROF_|timeline|summary)",
    )
    .unwrap();
    files = files.moved(|path| {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let folders = folders
            .split_terminator('/')
            .map(|it| if own.is_match(it) { format!("{it}/") } else { format!("{word}{it}/") });
        format!("{word}/{word}_job/{}{name}", folders.collect::<String>())
    });
    let folders: std::collections::BTreeSet<String> =
        files.0.keys().map(|path| path.rsplit_once('/').unwrap().0.to_owned()).collect();
    for folder in folders {
        for name in [
            format!("{word}_notes.txt"),
            format!("{word}.log"),
            format!(".{word}"),
            format!("{word}.zip"),
            word.to_owned() + "x",
        ] {
            files = files.with(&format!("{folder}/{name}"), word);
        }
    }
    files
}

fn assert_nothing_planted_leaves(files: &Files, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let word: String = std::iter::repeat_with(|| random.lowercase()).take(WORD_LENGTH).collect();
    let session = plant(files, &word).open();
    let kept = unzip(&pack(&session, &keeping()));
    assert!(kept.values().any(|bytes| holds(bytes, &word)));
    for rank in &session.job().ranks {
        assert!(rank.meta.host.iter().all(|host| host.len() <= WORD_LENGTH || host.contains(&word)));
    }
    assert_eq!(session.report().findings.len(), files.open().report().findings.len());
    let forms = Forms::of(&session);
    forms.assert_without(&[&word]);
    assert_reads_alike(&session, &forms);
}

#[test]
fn nothing_planted_in_a_simulated_capture_leaves() {
    for (format, seed) in [Format::Text, Format::Tables, Format::Raw, Format::Database].into_iter().zip(1..) {
        println!("{format:?}");
        assert_nothing_planted_leaves(&Files::simulated(format), seed);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn nothing_planted_in_a_real_capture_leaves() {
    let folders = [
        "torch-dp-text-level0",
        "torch-dp-db-level1",
        "torch-single-2026",
        "msprof-output-2026",
        "cluster-output",
        "mindspore-2023",
        "raw-910b-mul-mix-2026",
        "made-hccl-4rank",
        "made-dpu",
    ];
    for (folder, seed) in folders.into_iter().zip(10..) {
        println!("{folder}");
        assert_nothing_planted_leaves(&Files::of_folder(&corpus(folder).join("input")), seed);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn nothing_planted_in_a_gpu_trace_a_snapshot_or_an_operators_results_leaves() {
    for (folder, seed) in
        ["gpu-megatron-tp2", "snapshot-plain", "snapshot-expandable", "op-hamming"].into_iter().zip(30..)
    {
        println!("{folder}");
        assert_nothing_planted_leaves(&Files::of_folder(&corpus("../samples").join(folder).join("input")), seed);
    }
}

/// Old traces have stacks as an argument, and new ones as events.
#[test]
fn nothing_planted_in_the_stacks_of_a_gpu_trace_leaves() {
    let trace = r#"{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "NVIDIA H100"}], "traceEvents": [
        {"ph": "X", "cat": "python_function", "name": "/home/someone/project/run.py(3): main", "pid": 7, "tid": 7, "ts": 0, "dur": 90},
        {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 7, "tid": 7, "ts": 10, "dur": 20,
         "args": {"External id": 1, "Call stack": "/scratch/someone/layers/net.py(9): forward;/home/someone/project/run.py(3): main"}},
        {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 7, "tid": 7, "ts": 15, "dur": 5,
         "args": {"External id": 1, "correlation": 2}},
        {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 40, "dur": 30,
         "args": {"External id": 1, "correlation": 2, "device": 0, "stream": 7}}]}"#;
    let files = Files(Entries::new()).with("worker.pt.trace.json", trace);
    assert_eq!(names_in(&files.open()), ["/scratch/someone/layers", "/home/someone/project"]);
    assert_nothing_planted_leaves(&files, 40);
}
