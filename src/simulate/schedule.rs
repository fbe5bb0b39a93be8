//! All ranks run together, to find when each collective met.

use rustc_hash::FxHashMap;

use super::layout::Team;
use super::network::{CLOSING_NS, HANDSHAKE_NS};
use super::program::Plan;
use super::runner::{Arrival, Event, Meeting, Runner};
use crate::model::Ns;

pub struct Schedule {
    /// By rank, in the order of its collectives.
    pub meetings: Vec<Vec<Meeting>>,
    /// When the last rank finished; the job starts at 0.
    pub end_ns: Ns,
}

impl Schedule {
    pub fn solve(plan: &Plan) -> Schedule {
        let ranks = plan.spec.ranks();
        let mut runners: Vec<Runner> = (0..ranks).map(|rank| Runner::new(plan, rank)).collect();
        let mut schedule = Schedule { meetings: vec![Vec::new(); runners.len()], end_ns: 0 };
        let mut waiting: FxHashMap<Team, Vec<Arrival>> = FxHashMap::default();
        let mut runnable: Vec<u32> = (0..ranks).collect();
        while let Some(rank) = runnable.pop() {
            let arrival = runners[rank as usize].advance(|event| {
                if let Event::Step { span, .. } = event {
                    schedule.end_ns = schedule.end_ns.max(span.1);
                }
            });
            let Some(arrival) = arrival else { continue };
            let party = arrival.exchange.party(&plan.spec, rank);
            let arrivals = waiting.entry(party).or_default();
            arrivals.push(arrival);
            if arrivals.len() == party.size as usize {
                let meeting = meet(plan, arrivals);
                for arrival in arrivals.drain(..) {
                    let member = arrival.site.rank;
                    runners[member as usize].leave(&arrival, meeting);
                    schedule.meetings[member as usize].push(meeting);
                    runnable.push(member);
                }
            }
        }
        assert!(waiting.values().all(Vec::is_empty), "the stages' programs block each other");
        schedule
    }
}

fn meet(plan: &Plan, arrivals: &[Arrival]) -> Meeting {
    let longest = |time: &dyn Fn(&Arrival) -> Ns| arrivals.iter().map(time).max().unwrap_or(0);
    let retry_ns = longest(&|arrival| arrival.retry_ns);
    let transfer_ns = longest(&|arrival| arrival.at_ns) + HANDSHAKE_NS + retry_ns;
    let sending_ns = longest(&|arrival| arrival.exchange.sending_ns(plan, arrival.site));
    Meeting { transfer_ns, end_ns: transfer_ns + sending_ns + CLOSING_NS, retried: retry_ns > 0 }
}
