//! A kernel that carries out a collective is that collective, and no computation.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_carrier;
use crate::import::comm;
use crate::model::{Collective, Collectives, Kernel, Kernels, Ns, Profile, Steps, Sym};

/// Takes the carriers out of the kernels. They are known by their names, or by running exactly when a collective does.
pub fn separate(Profile { rank, detail }: &mut Profile) {
    let named: FxHashSet<Sym> = rank.strings.iter().filter(|(_, name)| is_carrier(name)).map(|(sym, _)| sym).collect();
    let spans: FxHashSet<(Ns, Ns)> =
        rank.collectives.iter().filter(|row| row.dur_ns > 0).map(|row| (row.start_ns, row.dur_ns)).collect();
    let kernels = &mut detail.kernels;
    let carries = |&row: &usize| {
        named.contains(&kernels.name[row]) || spans.contains(&(kernels.start_ns[row], kernels.dur_ns[row]))
    };
    let (carriers, computing): (Vec<usize>, Vec<usize>) = (0..kernels.len()).partition(carries);
    if carriers.is_empty() {
        return;
    }
    let carriers = carriers.into_iter().map(|row| kernels.get(row)).collect_vec();
    kernels.select(&computing);
    rebook(&mut rank.steps, kernels, &carriers);
    let as_collective = |kernel: &Kernel| {
        let [name, op_type] = [kernel.name, kernel.op_type].map(|sym| rank.strings[sym].to_owned());
        let Kernel { step, start_ns, dur_ns, model_id, launch_id, operator_id, .. } = *kernel;
        let named = comm::named(&name, &op_type, &mut rank.strings);
        Collective { step, start_ns, dur_ns, model_id, launch_id, operator_id, ..named }
    };
    let carriers = carriers.iter().map(as_collective).collect();
    add_lone_carriers(&mut rank.collectives, &carriers);
}

/// Adds the carriers that no collective's row accounts for.
pub fn add_lone_carriers(collectives: &mut Collectives, carriers: &Collectives) {
    let mut spans: Vec<(Ns, Ns)> = collectives.iter().map(|row| (row.start_ns, row.start_ns + row.dur_ns)).collect();
    spans.sort_unstable();
    let mut latest_end = Ns::MIN;
    for (_, end) in &mut spans {
        latest_end = latest_end.max(*end);
        *end = latest_end;
    }
    for carrier in carriers.iter() {
        let earlier = spans.partition_point(|&(start, _)| start <= carrier.start_ns + carrier.dur_ns);
        if spans[..earlier].last().is_none_or(|&(_, end)| end <= carrier.start_ns) {
            collectives.push(carrier);
        }
    }
}

/// Where the profiler's step table has counted carriers as computation, their time becomes exposed communication.
fn rebook(steps: &mut Steps, kernels: &Kernels, carriers: &[Kernel]) {
    let is_single = steps.len() == 1;
    let key = |step: Option<i32>| step.filter(|_| !is_single);
    let by_step = |rows: &mut dyn Iterator<Item = Kernel>| {
        let mut spans: FxHashMap<Option<i32>, Vec<(Ns, Ns)>> = FxHashMap::default();
        rows.for_each(|row| spans.entry(key(row.step)).or_default().push((row.start_ns, row.start_ns + row.dur_ns)));
        spans
    };
    let (without, with) = (by_step(&mut kernels.iter()), by_step(&mut kernels.iter().chain(carriers.iter().copied())));
    let rebooked = steps.iter().map(|mut step| {
        let [without, with] = [&without, &with].map(|spans| spans.get(&key(step.step)).map_or(0, |it| covered_ns(it)));
        if step.compute_ns.abs_diff(with) < step.compute_ns.abs_diff(without) {
            let moved = (with - without).min(step.compute_ns);
            step.compute_ns -= moved;
            step.exposed_comm_ns += moved;
            step.overlapped_ns = (step.overlapped_ns - moved).max(0);
            step.comm_ns = step.exposed_comm_ns + step.overlapped_ns;
        }
        step
    });
    *steps = rebooked.collect();
}

/// The time in which any of `spans` ran.
fn covered_ns(spans: &[(Ns, Ns)]) -> Ns {
    let mut reached = Ns::MIN;
    let new_time = |&(start, end): &(Ns, Ns)| {
        let from = start.max(reached);
        reached = reached.max(end);
        (end - from).max(0)
    };
    spans.iter().sorted_unstable().map(new_time).sum()
}
