//! All ranks run together, to find when each collective met.

use rustc_hash::FxHashMap;

use super::network::{CLOSING_NS, HANDSHAKE_NS, Rendezvous};
use super::program::Plan;
use super::runner::{Arrival, Completion, Event, Runner};
use crate::model::Ns;

pub struct Schedule {
    /// By rank, in the order of its collectives.
    pub completions: Vec<Vec<Completion>>,
    /// When the last rank finished; the job starts at 0.
    pub end_ns: Ns,
}

impl Schedule {
    pub fn solve(plan: &Plan) -> Schedule {
        let ranks = plan.spec.ranks();
        let mut runners: Vec<Runner> = (0..ranks).map(|rank| Runner::new(plan, rank)).collect();
        let mut schedule = Schedule { completions: vec![Vec::new(); runners.len()], end_ns: 0 };
        let mut waiting: FxHashMap<Rendezvous, Vec<Arrival>> = FxHashMap::default();
        // By rank: how many rendezvous its collective still needs, and how those so far went.
        let mut pending: Vec<(usize, Option<Completion>)> = vec![(0, None); runners.len()];
        let mut runnable: Vec<u32> = (0..ranks).collect();
        while let Some(rank) = runnable.pop() {
            let arrival = runners[rank as usize].advance(|event| {
                if let Event::Step { span, .. } = event {
                    schedule.end_ns = schedule.end_ns.max(span.1);
                }
            });
            let Some(arrival) = arrival else { continue };
            let places = arrival.exchange.rendezvous(&plan.spec, rank);
            pending[rank as usize] = (places.len(), None);
            for place in places {
                let arrivals = waiting.entry(place).or_default();
                arrivals.push(arrival);
                if arrivals.len() < place.size() {
                    continue;
                }
                let completion = complete(plan, place, arrivals);
                for arrival in arrivals.drain(..) {
                    let member = arrival.site.rank as usize;
                    let (missing, so_far) = &mut pending[member];
                    let latest = so_far.filter(|earlier| earlier.end_ns > completion.end_ns).unwrap_or(completion);
                    (*missing, *so_far) = (*missing - 1, Some(latest));
                    if *missing == 0 {
                        runners[member].leave(&arrival, latest);
                        schedule.completions[member].push(latest);
                        runnable.push(arrival.site.rank);
                    }
                }
            }
        }
        assert!(waiting.values().all(Vec::is_empty), "the stages' programs block each other");
        schedule
    }
}

fn complete(plan: &Plan, place: Rendezvous, arrivals: &[Arrival]) -> Completion {
    let longest = |time: &dyn Fn(&Arrival) -> Ns| arrivals.iter().map(time).max().unwrap_or(0);
    let retry_ns = longest(&|arrival| arrival.retry_ns);
    let transfer_ns = longest(&|arrival| arrival.at_ns) + HANDSHAKE_NS + retry_ns;
    let sending_ns = longest(&|Arrival { exchange, site, .. }| match place {
        Rendezvous::Among(_) => exchange.sending_ns(plan, *site),
        Rendezvous::Between { to, .. } => {
            exchange.flows(plan, *site).filter(|flow| flow.to == to).map(|flow| flow.ns).max().unwrap_or(0)
        }
    });
    Completion { transfer_ns, end_ns: transfer_ns + sending_ns + CLOSING_NS, retried: retry_ns > 0 }
}
