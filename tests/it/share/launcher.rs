//! `npulens pack` as the tasks of a launcher. `cargo xtask test` installs Open MPI.
#![cfg(unix)]

use std::path::Path;
use std::process::{Command, Output};

use npulens::simulate::Format;

use super::cli::write_ranks_as;
use super::*;
use crate::support::{NPULENS, names_in, notice, open_path, stderr};

const PACK: [&str; 4] = [NPULENS, "pack", "-o", "out/job.npulens"];

/// Runs `programs` on this machine, with the launcher's own traffic on loopback only.
fn mpirun(folder: &Path, programs: &[&[&str]]) {
    let output = Command::new("mpirun")
        .current_dir(folder)
        .envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")])
        .envs([("OMPI_MCA_oob_tcp_if_include", "lo"), ("PRTE_MCA_oob_tcp_if_include", "lo"), ("OMPI_MCA_btl", "self")])
        .args(["--oversubscribe", "--bind-to", "none"])
        .args(programs.concat())
        .output()
        .expect("Open MPI is installed: sudo apt-get install openmpi-bin");
    assert!(output.status.success(), "{}", stderr(&output));
}

/// One task of a Slurm step that has two tasks on its first node and one on its second.
fn slurm_task(folder: &Path, task: usize, arguments: &[&str]) -> Output {
    let (node, local) = [("0", "0"), ("0", "1"), ("1", "0")][task];
    Command::new(NPULENS)
        .current_dir(folder)
        .envs([("SLURM_STEP_NUM_TASKS", "3"), ("SLURM_STEP_TASKS_PER_NODE", "2(x1),1")])
        .envs([("SLURM_PROCID", &*task.to_string()), ("SLURM_NODEID", node), ("SLURM_LOCALID", local)])
        .args(&PACK[1..])
        .args(arguments)
        .output()
        .unwrap()
}

/// The job in `all`, and again as two nodes would each hold half of it.
fn cluster() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, ranks) in [("all", 0..4), ("node0", 0..2), ("node1", 2..4)] {
        // Raw captures record their hosts.
        write_ranks_as(Format::Raw, small_job(), ranks, &folder.path().join(name));
    }
    folder
}

#[track_caller]
fn assert_whole_job(folder: &Path) {
    let (whole, joined) = (open_path(&folder.join("all")), open_path(&folder.join("out")));
    assert_same_but_for_stand_ins(&whole, &joined);
    assert_eq!(joined.report(), whole.report());
}

fn hosts(folder: &Path) -> Vec<String> {
    open_path(&folder.join("out")).job().ranks.iter().map(|rank| rank.meta.host.clone().unwrap()).collect()
}

#[test]
fn mpirun_tasks_divide_shared_storage() {
    let folder = cluster();
    mpirun(folder.path(), &[&["-n", "3"], &PACK, &["all"]]);
    assert_eq!(names_in(&folder.path().join("out")), ["job.0.npulens", "job.1.npulens", "job.2.npulens"]);
    assert_eq!(hosts(folder.path()), ["host-0", "host-0", "host-2", "host-2"]);
    assert_whole_job(folder.path());

    std::fs::remove_file(folder.path().join("out/job.1.npulens")).unwrap();
    assert_eq!(notice(&open_path(&folder.path().join("out")), "missing-bundles").unwrap().count, 1);
}

#[test]
fn each_launch_has_its_own_stand_ins_for_groups() {
    let folder = cluster();
    let ids = [0, 1].map(|_| {
        mpirun(folder.path(), &[&["-n", "2"], &PACK, &["all"]]);
        open_path(&folder.path().join("out")).job().ranks[0].groups[0].id
    });
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn spare_mpirun_tasks_write_nothing() {
    let folder = cluster();
    mpirun(folder.path(), &[&["-n", "6"], &PACK, &["all"]]);
    assert_eq!(names_in(&folder.path().join("out")).len(), 4);
    assert_whole_job(folder.path());
}

#[test]
fn mpirun_tasks_each_pack_their_own_disk() {
    let folder = cluster();
    let [first, second] =
        ["node0", "node1"].map(|disk| [&["-n", "1"], &PACK[..], &["--storage", "per-task", disk]].concat());
    mpirun(folder.path(), &[&first, &[":"], &second]);
    assert_whole_job(folder.path());
}

#[test]
fn slurm_tasks_divide_the_disk_of_their_node() {
    let folder = cluster();
    for (task, disk) in ["node0", "node0", "node1"].into_iter().enumerate() {
        assert!(slurm_task(folder.path(), task, &["--storage", "node-local", disk]).status.success());
    }
    assert_eq!(names_in(&folder.path().join("out")).len(), 3);
    assert_eq!(hosts(folder.path()), ["host-0", "host-0", "host-2", "host-2"]);
    assert_whole_job(folder.path());
}

#[test]
fn tasks_on_several_nodes_must_be_told_the_storage() {
    let folder = cluster();
    let refused = slurm_task(folder.path(), 0, &["all"]);
    assert!(refused.status.code() == Some(2) && stderr(&refused).contains("--storage"));
    assert!(!folder.path().join("out").exists());
}

#[test]
fn node_local_disks_taken_for_shared_are_noticed() {
    let folder = cluster();
    for (task, disk) in ["node0", "node0", "node1"].into_iter().enumerate() {
        assert!(slurm_task(folder.path(), task, &["--storage", "shared", disk]).status.success());
    }
    assert!(notice(&open_path(&folder.path().join("out")), "missing-bundles").is_some());
}

#[test]
fn a_batch_script_packs_everything() {
    let folder = cluster();
    let mut script = Command::new(NPULENS);
    script.current_dir(&folder).envs([("SLURM_NTASKS", "8"), ("SLURM_PROCID", "0")]).args(&PACK[1..]).arg("all");
    assert!(script.output().unwrap().status.success());
    assert_eq!(names_in(&folder.path().join("out")), ["job.npulens"]);
    assert_whole_job(folder.path());
}
