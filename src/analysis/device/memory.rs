//! A device's memory: its curves, its peak and who held it.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::*;

/// A curve keeps the extremes of this many stretches of time.
const CURVE_STRETCHES: i128 = 150;
const MAX_OWNERS: usize = 20;
/// The usual level is the one that is not exceeded for this share of the time and of the samples.
const USUAL_SHARE: f64 = 0.9;

const FRAMEWORK_POOL: &str = "PTA";
const PROCESS: &str = "APP";
/// Allocations with this prefix are the graph engine's, not the framework pool's.
const ENGINE_PREFIX: &str = "cann::";

pub(super) fn digest(rank: &mut Rank, detail: &Detail) -> MemoryDigest {
    let samples = samples(&mut rank.strings, detail);
    let series = samples.chunk_by(|left, right| (left.is_module, left.component) == (right.is_module, right.component));
    let components = series.clone().map(extremes).filter(|row| row.reserved_bytes.max(row.allocated_bytes) > Some(0));
    let components: MemoryComponents = components.sorted_by_key(|row| Reverse(row.reserved_bytes)).collect();
    let curves = series.filter(|samples| !samples[0].is_module);
    let name = |samples: &[MemorySample]| &rank.strings[samples[0].component];

    let process = curves.clone().find(|samples| name(samples) == PROCESS);
    let process_bytes = process.and_then(|samples| extremes(samples).reserved_bytes);
    let pools =
        curves.clone().filter(|samples| name(samples) != PROCESS && extremes(samples).allocated_bytes.is_some());
    let pooled = pools.clone().filter_map(|samples| extremes(samples).reserved_bytes).reduce(i64::saturating_add);
    let outside_bytes = process_bytes.zip(pooled).map(|(process, pooled)| process.saturating_sub(pooled).max(0));
    let main = pools.max_by_key(|samples| (name(samples) == FRAMEWORK_POOL, extremes(samples).allocated_bytes));
    let pool = main.and_then(|samples| pool(samples, outside_bytes));
    MemoryDigest {
        pool,
        process_bytes,
        curves: curves.flat_map(thinned).collect(),
        steps: main.map(|samples| by_step(samples, &rank.steps)).unwrap_or_default(),
        owners: pool.map(|pool| owners(&pool, &detail.allocations, &rank.strings)).unwrap_or_default(),
        components,
    }
}

/// By component, then time. Where the pool has no samples, the totals noted at each allocation stand in.
fn samples(strings: &mut Strings, detail: &Detail) -> Vec<MemorySample> {
    // `PTA+GE` is the sum of two other components.
    let mut samples = detail.memory.iter().filter(|sample| !strings[sample.component].contains('+')).collect_vec();
    if !detail.allocations.is_empty() && samples.iter().all(|sample| sample.allocated_bytes.is_none()) {
        let component = strings.intern(FRAMEWORK_POOL);
        let allocations = detail.allocations.iter().filter(|it| !strings[it.name].starts_with(ENGINE_PREFIX));
        samples.extend(allocations.filter_map(|allocation| {
            Some(MemorySample {
                component,
                start_ns: allocation.start_ns?,
                allocated_bytes: Some(allocation.total_allocated_bytes?),
                reserved_bytes: allocation.total_reserved_bytes,
                ..MemorySample::default()
            })
        }));
    }
    samples.sort_by_key(|sample| (sample.is_module, sample.component, sample.start_ns));
    samples
}

fn extremes(samples: &[MemorySample]) -> MemoryComponent {
    MemoryComponent {
        component: samples[0].component,
        is_module: samples[0].is_module,
        allocated_bytes: samples.iter().filter_map(|sample| sample.allocated_bytes).max(),
        reserved_bytes: samples.iter().filter_map(|sample| sample.reserved_bytes).max(),
    }
}

fn pool(samples: &[MemorySample], outside_bytes: Option<i64>) -> Option<Pool> {
    let peak = samples.iter().min_by_key(|sample| Reverse(sample.allocated_bytes))?;
    let mut reserved = samples.iter().filter_map(|sample| sample.reserved_bytes);
    let peak_reserved_bytes = reserved.clone().max();
    Some(Pool {
        component: peak.component,
        peak_allocated_bytes: peak.allocated_bytes?,
        peak_ns: peak.start_ns,
        peak_reserved_bytes,
        usual_allocated_bytes: usual_level(samples).or(peak.allocated_bytes)?,
        reserved_growth_bytes: peak_reserved_bytes
            .zip(reserved.next())
            .map_or(0, |(most, first)| most.saturating_sub(first)),
        outside_bytes,
    })
}

/// Samples are on the host's clock, and a host that runs ahead spends most of a step waiting at its lowest level. So a
/// level is also usual if many allocations are made at it.
fn usual_level(samples: &[MemorySample]) -> Option<i64> {
    let held = |(now, next): (&MemorySample, &MemorySample)| {
        Some((now.allocated_bytes?, next.start_ns.abs_diff(now.start_ns)))
    };
    let levels = samples.iter().tuple_windows().filter_map(held).sorted().collect_vec();
    let (by_count, _) = *levels.get((levels.len() as f64 * USUAL_SHARE) as usize)?;
    let mut rest = levels.iter().map(|&(_, time)| time as f64).sum::<f64>() * USUAL_SHARE;
    let by_time = levels.into_iter().find_map(|(bytes, time)| {
        rest -= time as f64;
        (rest < 0.0).then_some(bytes)
    });
    by_time.max(Some(by_count))
}

/// The ends of the curve and, from each stretch of time, the samples with its lowest and highest values.
fn thinned(samples: &[MemorySample]) -> Vec<MemorySample> {
    let since_first = |sample: &MemorySample| i128::from(sample.start_ns) - i128::from(samples[0].start_ns);
    let length = since_first(&samples[samples.len() - 1]) + 1;
    let stretches = (0..samples.len()).chunk_by(|&index| since_first(&samples[index]) * CURVE_STRETCHES / length);
    let mut kept = vec![0, samples.len() - 1];
    for (_, stretch) in &stretches {
        let stretch = stretch.collect_vec();
        let (allocated, reserved) =
            (|&&index: &&usize| samples[index].allocated_bytes, |&&index: &&usize| samples[index].reserved_bytes);
        let highest = stretch.iter().rev().max_by_key(allocated);
        kept.extend(
            [highest, stretch.iter().min_by_key(allocated), stretch.iter().rev().max_by_key(reserved)]
                .into_iter()
                .flatten(),
        );
        // A value holds until the next point, so a peak without its successor would look longer than it was.
        kept.extend(highest.map(|index| index + 1).filter(|&next| next < samples.len()));
    }
    kept.into_iter().sorted().dedup().map(|index| samples[index]).collect()
}

fn by_step(samples: &[MemorySample], steps: &Steps) -> MemorySteps {
    let placed =
        steps.iter().filter_map(|step| Some((step.start_ns?, step))).sorted_by_key(|(start, _)| *start).collect_vec();
    let from = |time: Ns| samples.partition_point(|sample| sample.start_ns < time);
    let row = |(index, &(start, step)): (usize, &(Ns, Step))| {
        let end = placed.get(index + 1).map_or(start.saturating_add(step.span_ns), |&(next, _)| next);
        let during = samples.get(from(start)..from(end))?;
        let (floor_bytes, peak_bytes) = during.iter().filter_map(|it| it.allocated_bytes).minmax().into_option()?;
        Some(MemoryStep { step: step.step, floor_bytes, peak_bytes, reserved_bytes: extremes(during).reserved_bytes })
    };
    placed.iter().enumerate().filter_map(row).collect()
}

/// The largest owners of the peak, and the rest of it as one row without a name.
fn owners(pool: &Pool, allocations: &Allocations, strings: &Strings) -> MemoryOwners {
    if allocations.is_empty() {
        return MemoryOwners::default();
    }
    let is_framework_pool = &strings[pool.component] == FRAMEWORK_POOL;
    let mut totals: FxHashMap<Sym, (u32, i64)> = FxHashMap::default();
    for allocation in allocations.iter().filter(|allocation| !allocation.name.is_none() && allocation.bytes > 0) {
        let alive = allocation.start_ns.is_some_and(|start| start <= pool.peak_ns)
            && allocation.end_ns.is_none_or(|end| end > pool.peak_ns);
        if alive && !(is_framework_pool && strings[allocation.name].starts_with(ENGINE_PREFIX)) {
            let (count, bytes) = totals.entry(allocation.name).or_default();
            (*count, *bytes) = (*count + 1, bytes.saturating_add(allocation.bytes));
        }
    }
    let named = totals.into_iter().map(|(name, (count, bytes))| MemoryOwner { name, allocations: Some(count), bytes });
    let mut owners = named.sorted_by_key(|owner| (Reverse(owner.bytes), owner.name)).take(MAX_OWNERS).collect_vec();
    let rest = owners.iter().fold(pool.peak_allocated_bytes, |rest, owner| rest.saturating_sub(owner.bytes));
    if rest > 0 {
        owners.push(MemoryOwner { bytes: rest, ..MemoryOwner::default() });
    }
    owners.into_iter().sorted_by_key(|owner| Reverse(owner.bytes)).collect()
}
