//! What is shared names no address, host, user or environment value.

use npulens::export::identifiers::Identifiers;
use npulens::model::{HostCall, Lang, Notice, Rank, Strings};
use npulens::text;
use regex::bytes::Regex;

use super::*;
use crate::support::{corpus, open_corpus};

const HOST: &str = "gpu-rack7.corp.example";
const GROUP: &str = "198.51.100.23%enp189s0f0_60000_0_1736407029972691";
const SECRETS: [&str; 9] = [
    "gpu-rack7",
    "198.51.100",
    "enp189s0f0",
    "1736407029972691",
    "zhang.wei",
    "00:00:5E",
    "hunter2",
    "2001:db8",
    "lisi",
];

fn telling_job() -> Vec<Profile> {
    let mut job = profiles(small_job());
    for Profile { rank, detail } in &mut job {
        let host = if rank.id < 2 { HOST } else { "gpu-rack70" };
        rank.meta.host = Some(host.into());
        rank.meta.folder = format!("zhang.wei/{host}_{}_20260601142437309_ascend_pt", 4000 + rank.id);
        rank.meta.environment.insert("API_TOKEN".into(), "hunter2".into());
        rank.groups[0].name = Some(GROUP.into());
        let stack = rank.strings.intern("/home/zhang.wei/train.py(5): main\n/data1/lisi/lib/net.py(9): forward");
        let name = rank.strings.intern(&format!("AllReduce_{GROUP} via 00:00:5E:00:53:07 to [2001:db8::17]:80"));
        detail.host_calls.add(HostCall { name, stack, start_ns: detail.kernels.start_ns[0], ..HostCall::default() });
    }
    job
}

fn replacer() -> Identifiers {
    let mut rank = Rank::default();
    rank.meta.host = Some(HOST.into());
    rank.strings.intern("/home/alice/train.py");
    Identifiers::learn(&[rank], std::iter::empty(), "")
}

fn hosts(session: &Session) -> Vec<String> {
    session.job().ranks.iter().map(|rank| rank.meta.host.clone().unwrap()).collect()
}

#[test]
fn a_bundle_holds_them_only_on_request() {
    let session = Session::from_profiles(telling_job());
    let (kept, replaced) = (pack(&session, &keeping()), pack(&session, &PackOptions::default()));
    let [kept_bytes, replaced_bytes] =
        [&kept, &replaced].map(|bundle| unzip(bundle).into_values().collect::<Vec<_>>().concat());
    for secret in SECRETS {
        assert!(holds(&kept_bytes, secret) && !holds(&replaced_bytes, secret), "{secret}");
    }
    let copy = open(&[&replaced]);
    assert_same_tables(&session, &copy, is_replaced);
    assert_eq!(copy.report().findings.len(), session.report().findings.len());
    assert_eq!(copy.job().ranks[0].meta.environment["API_TOKEN"], "(set)");
    assert_eq!(copy.job().ranks[0].meta.environment["HCCL_ALGO"], "");
}

#[test]
fn hosts_group_across_separate_bundles_and_when_shared_on() {
    let mut job = telling_job();
    let rest = job.split_off(1);
    let [first, second] = [job, rest].map(|part| pack(&Session::from_profiles(part), &PackOptions::default()));
    let joined = open(&[&first, &second]);
    let names = hosts(&joined);
    assert!(names[0] == names[1] && names[1] != names[2] && names[2] == names[3], "{names:?}");
    assert!(joined.job().ranks[0].meta.folder.contains(&names[0]));
    assert_eq!(hosts(&open(&[&pack(&joined, &PackOptions::default())])), names);
}

/// The expected stand-ins were computed from the documented recipe with Python's hashlib.
#[test]
fn stand_ins_are_the_same_in_every_release_and_depend_on_the_key() {
    let mut rank = Rank::default();
    rank.meta.host = Some("ubuntu".into());
    let host = |key| Identifiers::learn(&[], std::iter::empty(), key).replace_in_rank(rank.clone()).meta.host.unwrap();
    assert_eq!([host(""), host("secret")], ["host-5198725e9d", "host-2a12c1270a"]);
}

#[test]
fn each_spelling_is_found() {
    let mut replacer = replacer();
    for (text, secret) in [
        ("C:\\Users\\bob\\run.py", "bob"),
        ("/mnt/nfs/home/carol/run.py", "carol"),
        ("/tmp/pytest-of-alice/run.py", "alice"),
        ("x;/root/miniconda3/a.py", "root"),
        ("connect to gpu-rack7:22", "rack7"),
        ("logs/trainer_12_811_20260601142437309_ascend_ms/a.csv", "trainer_12"),
        ("node10.0.0.1.", "10.0.0.1"),
        ("mac=00-00-5E-00-53-01", "53-01"),
        ("fe80::1ff:fe23:4567:890a%eth2", "890a"),
    ] {
        let replaced = replacer.replace_in(&text.to_owned());
        assert!(!replaced.contains(secret) && is_replaced(text, &replaced), "{text} became {replaced}");
    }
}

#[test]
fn what_only_resembles_an_identifier_stays() {
    let mut replacer = replacer();
    for text in [
        "c10d::add",
        "aten::add_",
        "1,2,3,4;5,6",
        "8.0.RC3.alpha",
        "300.1.2.3",
        "gpu-rack77",
        "alice",
        "Default/data/network/Conv2D-op1",
        "/usr/lib/python3.10/site-packages/torch/utils/data/dataloader.py(631): __next__",
        "rank3_811_20260601142437309_ascend_pt",
        "12:30:45",
    ] {
        assert_eq!(replacer.replace_in(&text.to_owned()), text);
    }
}

#[test]
fn a_host_named_like_a_common_word_changes_nothing_else() {
    let mut rank = Rank::default();
    (rank.meta.host, rank.meta.chip.name) = (Some("node".into()), Some("node".into()));
    rank.meta.settings.cann_version = Some("8.0.0.1".into());
    let replaced =
        Identifiers::learn(std::slice::from_ref(&rank), std::iter::empty(), "").replace_in_rank(rank.clone());
    assert!(replaced.meta.host.unwrap().starts_with("host-"));
    assert_eq!((replaced.meta.chip, replaced.meta.settings), (rank.meta.chip, rank.meta.settings));
}

#[test]
fn texts_that_become_equal_keep_their_symbols() {
    let mut replacer = replacer();
    let taken = replacer.replace_in(&"/home/alice/a.py".to_owned());
    let mut strings = Strings::default();
    let last = ["/home/alice/a.py", &taken, "MatMul"].map(|text| strings.intern(text))[2];
    assert_eq!(&replacer.replace_in_rank(Rank { strings, ..Rank::default() }).strings[last], "MatMul");
}

#[test]
fn notices_are_covered_in_both_languages() {
    let notice = Notice::new("bad-record", text!("{HOST} sent it", "来自{HOST}的记录")).in_file("home/alice/a.csv");
    let replaced = format!("{:?}", replacer().replace_in(&notice));
    assert!(!replaced.contains("rack7") && !replaced.contains("alice"), "{replaced}");
}

/// The identifiers in a corpus folder, read from its files without npulens.
fn identifiers_in(folder: &str) -> Vec<String> {
    let pattern = r#"(\d+\.\d+\.\d+\.\d+)%|/home/([\w-]+)/|"(?:hostname|mac|hostUid)":\s*"([^"]+)""#;
    let (pattern, mut found) = (Regex::new(pattern).unwrap(), std::collections::BTreeSet::new());
    for entry in walkdir::WalkDir::new(corpus(folder).join("input")) {
        let path = entry.unwrap().into_path();
        let Ok(bytes) = std::fs::read(&path) else { continue };
        let groups = pattern.captures_iter(&bytes).filter_map(|groups| groups.iter().skip(1).flatten().next());
        found.extend(groups.map(|group| String::from_utf8_lossy(group.as_bytes()).into_owned()));
        if path.file_name().unwrap().to_string_lossy().starts_with("ascend_pytorch_profiler") {
            let address = format!("file:{}?immutable=1", path.display());
            let host = |row: &rusqlite::Row| Ok([row.get::<_, String>(0)?, row.get(1)?]);
            let query = "SELECT CAST(hostUid AS TEXT), hostName FROM HOST_INFO";
            found.extend(rusqlite::Connection::open(address).unwrap().query_row(query, [], host).unwrap());
        }
    }
    found.into_iter().collect()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn nothing_shared_from_the_corpus_holds_its_identifiers() {
    let folders = corpus("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut searched = 0;
    for folder in folders.filter(|folder| folder.starts_with("torch-dp-") || folder.starts_with("raw-")) {
        let (session, secrets) = (open_corpus(&folder), identifiers_in(&folder));
        println!("{folder}: {secrets:?}");
        let mut shared: Vec<Vec<u8>> = unzip(&pack(&session, &PackOptions::default())).into_values().collect();
        shared.extend([unpack_link(&session.link(7_900)), session.markdown(Lang::En).into_bytes()]);
        for secret in &secrets {
            assert!(!shared.iter().any(|bytes| holds(bytes, secret)), "{folder} shares {secret}");
        }
        searched += secrets.len();
    }
    assert!(searched >= 20, "only {searched} identifiers were searched for");
}
