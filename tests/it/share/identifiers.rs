//! What is shared gives nobody away: the cases that patterns once missed or damaged, searched for in every form.

use std::path::Path;

use npulens::export::choose::Agreement;
use npulens::model::{HostCall, Lang, Layer, group_hash};
use npulens::session::share::Linked;

use super::planted::{Files, Forms, assert_reads_alike};
use super::*;
use crate::support::{corpus, notice, open_corpus, open_path};

const HOST: &str = "gpu-rack7.corp.example";
const GROUP: &str = "198.51.100.23%enp189s0f0_60000_0_1736407029972691";
const SCRIPT: &str = "/home/user00001/imagenet_script/main.py";

fn real() -> Files {
    Files::of_folder(&corpus("torch-dp-text-level1/input"))
}

/// The real capture with its two ranks' folders called so.
fn real_in(folders: [&str; 2]) -> Files {
    let mut tops: Vec<String> = Vec::new();
    real().moved(|path| {
        let (top, rest) = path.split_once('/').unwrap();
        if !tops.iter().any(|known| known == top) {
            tops.push(top.to_owned());
        }
        format!("{}/{rest}", folders[tops.len() - 1])
    })
}

fn hosts(session: &Session) -> Vec<Option<String>> {
    session.job().ranks.iter().map(|rank| rank.meta.host.clone()).collect()
}

fn group_ids(session: &Session) -> Vec<Vec<Cell<'static>>> {
    let rows = session.query("SELECT DISTINCT group_id FROM collectives ORDER BY 1").unwrap().rows;
    rows.iter().map(|row| vec![Cell::Text(format!("{:?}", row[0]).into())]).collect()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_script_loses_the_name_that_a_home_folder_shows() {
    let session = real().replaced(SCRIPT, "/home/alice/train_alice.py").replaced("main.py(", "train_alice.py(").open();
    assert!(format!("{:?}", session.report().findings).contains("train_alice.py(354)"));
    let forms = Forms::of(&session);
    forms.assert_without(&["alice", "user00001"]);
    assert!(forms.markdown.contains("train\\_user.py(354)") || forms.markdown.contains("train_user.py(354)"));
    let kept = session.kept_texts(false).unwrap();
    assert!(kept.scripts.contains("train_user.py(366): train") && kept.names.contains("aten::item"));
    assert!(kept.libraries.contains("site-packages/torch/optim/sgd.py(220): sgd"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn no_folder_of_a_stack_leaves() {
    let files = real().replaced(SCRIPT, "/mnt/sfs_turbo/alice/main.py");
    let session = files.replaced("/home/user00001/", "/home/ma-user/projects/alice/").open();
    let forms = Forms::of(&session);
    forms.assert_without(&["alice", "sfs_turbo", "ma-user", "projects", "miniconda3"]);
    assert_reads_alike(&session, &forms);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn no_folder_and_no_stray_file_leaves() {
    let folders = [
        "w00812345_resnet/node-10-174-216-240/npu-box3_20260601142437309_ascend_pt",
        "w00812345_resnet/bms-npu-prod08/rank1_ascend_pt",
    ];
    let files = real_in(folders).with("w00812345_resnet/alice_notes.txt", "mine");
    let session = files.with(&format!("{}/ASCEND_PROFILER_OUTPUT/npu_mem.csv", folders[1]), "").open();
    assert!(notice(&session, "empty-file").unwrap().file.as_ref().unwrap().contains("bms-npu-prod08"));
    let forms = Forms::of(&session);
    forms.assert_without(&["w00812345", "resnet", "174-216", "npu-box3", "prod08", "alice"]);
    assert_reads_alike(&session, &forms);

    let copy = open(&[&forms.bundle]);
    assert_eq!(copy.job().ranks.iter().map(|rank| &*rank.meta.folder).collect::<Vec<_>>(), ["rank0", "rank1"]);
    let empty = notice(&copy, "empty-file").unwrap();
    assert_eq!(
        (empty.file.as_deref(), &*empty.message.en),
        (Some("rank1/npu_mem.csv"), "npu_mem.csv is empty (0 bytes).")
    );
    assert_eq!(notice(&copy, "unknown-file").unwrap().count, 1);
    assert!(copy.files().any(|file| file.path == "rank0/kernel_details.csv"));
    assert!(copy.files().any(|file| file.path == "job/1 other files"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn workers_and_hosts_with_common_names_damage_nothing() {
    let files = real_in(["profile_811_20260601142437309_ascend_pt", "train_812_20260601142437309_ascend_pt"]);
    let info = r#"{"hostname": "compute.lab"}"#;
    let session = files.with("train_812_20260601142437309_ascend_pt/PROF_1/host/info.json", info).open();
    assert!(hosts(&session).contains(&Some("compute.lab".into())));
    let forms = Forms::of(&session);
    forms.assert_without(&["compute.lab", "profile_811", "train_812"]);
    assert_reads_alike(&session, &forms);
}

/// The job in which the first two ranks have this host, and all have this group.
fn job_with(host: &str, group: &str) -> Vec<Profile> {
    let mut job = profiles(small_job());
    for Profile { rank, detail } in &mut job {
        rank.meta.host = Some(if rank.id < 2 { host } else { "gpu-rack70" }.into());
        let (old, new) = (rank.groups[0].id, group_hash(group));
        (rank.groups[0].id, rank.groups[0].name) = (new, Some(group.into()));
        let ids = [&mut rank.collectives.group_id, &mut rank.packets.group_id, &mut rank.links.group_id];
        let ids = ids.into_iter().chain([&mut detail.comm_tasks.group_id]).flatten();
        ids.filter(|id| **id == Some(old)).for_each(|id| *id = Some(new));
    }
    job
}

#[test]
fn a_right_guess_and_a_wrong_one_give_the_same_bytes() {
    let [right, wrong] = [(HOST, GROUP), ("gpu-rack8", "198.51.100.24%eth0_60000_0_1736407029972692")]
        .map(|(host, group)| Forms::of(&Session::from_profiles(job_with(host, group))));
    assert!(right.bundle == wrong.bundle && right.summary == wrong.summary);
    assert!(right.link == wrong.link && right.markdown == wrong.markdown);
    right.assert_without(&["rack7", "198.51.100", "enp189s0f0", &group_hash(GROUP).to_string()]);
    assert_eq!(hosts(&open(&[&right.bundle])), ["host-0", "host-0", "host-2", "host-2"].map(|it| Some(it.into())));
}

/// What stays of this mark and this stack, in a job whose stacks also show the home folders of `alice` and `max`.
fn kept_of(name: &str, stack: &str) -> (String, String) {
    let mut job = job_with(HOST, GROUP);
    job.truncate(1);
    let Profile { rank, detail } = &mut job[0];
    rank.strings.intern("/home/alice/a.py(1): f\nC:\\Users\\max\\a.py(1): f");
    let (name, stack, start_ns) = (rank.strings.intern(name), rank.strings.intern(stack), detail.kernels.start_ns[0]);
    let id = detail.host_calls.add(HostCall { name, stack, start_ns, layer: Layer::Mark, ..HostCall::default() });
    let copy = open(&[&pack(&Session::from_profiles(job), &PackOptions::default())]);
    let (call, strings) = (copy.detail(0).unwrap().host_calls.get(id as usize), &copy.job().ranks[0].strings);
    (strings[call.name].to_owned(), strings[call.stack].to_owned())
}

#[test]
fn a_frame_keeps_its_package_or_its_file() {
    let frames = [
        (
            "/opt/bob/lib/python3.10/site-packages/torch/nn/functional.py(9): f",
            "site-packages/torch/nn/functional.py(9): f",
        ),
        ("/usr/lib/python3/dist-packages/alice_tools/io.py(1): f", "dist-packages/user_tools/io.py(1): f"),
        ("/opt/bob/lib/python3.9/multiprocessing/spawn.py(2): _main", "lib/python/spawn.py(2): _main"),
        ("torch/utils/data/dataloader.py(631): __next__", "torch/utils/data/dataloader.py(631): __next__"),
        ("/data/bob/Megatron-LM/megatron/bob/training.py(3): train", "megatron/training.py(3): train"),
        ("/x/site-packages/../bob/run.py(4): f", "run.py(4): f"),
        ("bob/my project/trainalice.py(5): run_alice", "trainuser.py(5): run_user"),
        ("D:\\bob\\max_run.py(6): <module>", "user_run.py(6): <module>"),
        ("/data/bob/run.py:7", "run.py:7"),
    ];
    let [original, expected] = [frames.map(|it| it.0), frames.map(|it| it.1)].map(|lines| lines.join("\n"));
    assert_eq!(kept_of(frames[6].0, &original), (frames[6].1.to_owned(), expected));
}

#[test]
fn a_mark_loses_names_folders_and_addresses() {
    let mark =
        format!("AliceNet on gpu-rack7:22 of {GROUP} via 00:00:5E:00:53:07 to [2001:db8::17], node10.0.0.1, 10.0.0.1");
    let (kept, _) = kept_of(&format!("{mark} reads /srv/bob/x.pt and /mnt/nfs/bob"), "");
    let expected = r"^userNet on host-0:22 of group-\d+ via address-1 to \[address-2\], nodeaddress-3, address-3 reads x.pt and …$";
    assert!(regex::Regex::new(expected).unwrap().is_match(&kept), "{kept}");
}

#[test]
fn what_only_resembles_them_stays() {
    let names = "aten::max c10d::add ReduceMax malice gpu-rack77 8.0.RC3 300.1.2.3 12:30:45 Default/data/network/Conv2D-op1 \
                 /model/layers.0/self_attn/MatMul";
    assert_eq!(kept_of(names, "").0, names);
    assert_eq!(kept_of(&names["aten::max ".len()..], "").0, names["aten::max ".len()..]);
}

#[test]
fn of_the_environment_only_switches_leave_and_everything_on_request() {
    let mut job = job_with(HOST, GROUP);
    let variables = [
        ("TOKEN_OF_BOB", "hunter2"),
        ("ASCEND_LAUNCH_BLOCKING", "1"),
        ("HCCL_RDMA_TC", "hunter3"),
        ("PYTORCH_NPU_ALLOC_CONF", "hunter4, expandable_segments:True"),
    ];
    job[0].rank.meta.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
    let session = Session::from_profiles(job);
    let forms = Forms::of(&session);
    forms.assert_without(&["hunter", "BOB"]);
    let (copy, kept) = (open(&[&forms.bundle]), open(&[&pack(&session, &keeping())]));
    let environment = &copy.job().ranks[0].meta.environment;
    assert_eq!(
        variables.map(|(name, _)| environment.get(name).map(String::as_str)),
        [None, Some("1"), Some("(set)"), Some("expandable_segments:True")]
    );
    assert_eq!(kept.job().ranks[0].meta, session.job().ranks[0].meta);
}

#[test]
fn a_stated_group_size_follows_its_group() {
    let mut session = Session::from_profiles(job_with(HOST, GROUP));
    let group_sizes = [(group_hash(GROUP).to_string(), 9)].into();
    session.set_hints(npulens::model::Hints { group_sizes, ..Default::default() });
    let forms = Forms::of(&session);
    forms.assert_without(&[&group_hash(GROUP).to_string()]);
    assert_eq!(open(&[&forms.bundle]).query("SELECT MAX(size) FROM comm_groups").unwrap().rows, [[Cell::Int(9)]]);
}

#[test]
fn bundles_that_are_packed_apart_agree_through_a_key_and_else_say_so() {
    let apart = |key: &str| {
        let agreement = Agreement { key: key.into(), launch: None };
        let options = PackOptions { agreement, ..PackOptions::default() };
        let alone = |profile| pack(&Session::from_profiles(vec![profile]), &options);
        let bundles: Vec<Vec<u8>> = job_with(HOST, GROUP).into_iter().map(alone).collect();
        open(&bundles.iter().map(Vec::as_slice).collect::<Vec<_>>())
    };
    let (whole, keyed, unkeyed) = (Session::from_profiles(job_with(HOST, GROUP)), apart("secret"), apart(""));
    let names = hosts(&keyed);
    assert!(names[0] == names[1] && names[1] != names[2] && names[2] == names[3], "{names:?}");
    assert!(names != hosts(&apart("other")) && group_ids(&keyed) != group_ids(&apart("other")));
    assert_eq!(keyed.report(), whole.report());

    assert_eq!(hosts(&unkeyed), [None, None, None, None]);
    assert!(notice(&unkeyed, "packed-apart").is_some());
    assert_eq!(group_ids(&unkeyed).len(), group_ids(&whole).len());
    assert_eq!(unkeyed.report().findings, whole.report().findings);
}

#[test]
fn a_bundle_of_version_1_is_shared_on_by_the_new_rules() {
    let session = open_path(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/share/version-1.npulens"));
    let first = &session.job().ranks[0];
    let (stand_in, id) = (regex::Regex::new("host-[0-9a-f]{10}").unwrap(), first.groups[0].id.to_string());
    let forms = Forms::of(&session);
    forms.assert_without(&[stand_in.find(&first.meta.folder).unwrap().as_str(), "_ascend_pt", "version-1", &id]);
    assert_reads_alike(&session, &forms);
    assert_ne!(group_ids(&open(&[&forms.bundle])), group_ids(&session));
}

#[test]
fn a_link_opens_with_the_punctuation_after_it() {
    let link = simulated(small_job()).link(7_900);
    for after in [".", ")", "。", ").", "，请看", "%E3%80%82", ">"] {
        assert_eq!(Linked::open(&format!("{link}{after}")), Linked::open(&link), "{after}");
    }
    assert!(Linked::open(&link).unwrap().markdown(Lang::En).contains("### 1."));
}

/// The identifiers in a corpus folder, read from its files without npulens.
fn identifiers_in(folder: &str) -> Vec<String> {
    let pattern = r#"(\d+\.\d+\.\d+\.\d+)%|/home/([\w-]+)/|"(?:hostname|mac|hostUid)":\s*"([^"]+)""#;
    let (pattern, mut found) = (regex::bytes::Regex::new(pattern).unwrap(), std::collections::BTreeSet::new());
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
        let secrets = identifiers_in(&folder);
        Forms::of(&open_corpus(&folder)).assert_without(&secrets.iter().map(String::as_str).collect::<Vec<_>>());
        searched += secrets.len();
    }
    assert!(searched >= 20, "only {searched} identifiers were searched for");
}
