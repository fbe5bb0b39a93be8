//! Jobs that the simulator cannot make, written as a program that all ranks run together.

use npulens::Session;
use npulens::model::*;

use crate::support::{EPOCH, US};

const WORLD: GroupId = 7;

pub struct Lockstep {
    pub profiles: Vec<Profile>,
    /// By rank.
    now: Vec<Ns>,
    step: i32,
}

impl Lockstep {
    /// Runs `program` once for each of the steps, which count from 1.
    pub fn run(ranks: u32, steps: i32, mut program: impl FnMut(&mut Lockstep, i32)) -> Lockstep {
        let profiles = (0..ranks).map(|id| {
            let mut profile = Profile::default();
            profile.rank.meta.recorded_rank = Some(id);
            profile.rank.groups.push(Group { id: WORLD, size: Some(ranks), ..Group::default() });
            profile
        });
        let mut job = Lockstep { profiles: profiles.collect(), now: vec![EPOCH; ranks as usize], step: 0 };
        for step in 1..=steps {
            job.step = step;
            program(&mut job, step);
        }
        job
    }

    pub fn open(self) -> Session {
        Session::from_profiles(self.profiles)
    }

    fn latest(&self) -> Ns {
        *self.now.iter().max().unwrap()
    }

    /// `micros` takes the rank.
    pub fn kernel(&mut self, op_type: &str, micros: impl Fn(usize) -> Ns) -> &mut Self {
        for (index, (profile, now)) in self.profiles.iter_mut().zip(&mut self.now).enumerate() {
            let (name, dur_ns) = (profile.rank.strings.intern(op_type), micros(index) * US);
            let step = Some(self.step);
            profile.detail.kernels.push(Kernel {
                step,
                name,
                op_type: name,
                start_ns: *now,
                dur_ns,
                ..Kernel::default()
            });
            *now += dur_ns;
        }
        self
    }

    pub fn pause(&mut self, micros: impl Fn(usize) -> Ns) -> &mut Self {
        self.now.iter_mut().enumerate().for_each(|(index, now)| *now += micros(index) * US);
        self
    }

    /// All wait for the last, and nothing records it.
    pub fn host_barrier(&mut self) -> &mut Self {
        let latest = self.latest();
        self.now.fill(latest);
        self
    }

    /// A kernel that waits for all ranks.
    pub fn fused(&mut self, op_type: &str, micros: Ns) -> &mut Self {
        let (arrivals, end) = (self.now.clone(), self.latest() + micros * US);
        self.kernel(op_type, |rank| (end - arrivals[rank]) / US)
    }

    pub fn all_reduce(&mut self, transfer_micros: Ns) -> &mut Self {
        self.all_reduce_ending(|_| transfer_micros)
    }

    /// `transfer_micros` takes the rank.
    pub fn all_reduce_ending(&mut self, transfer_micros: impl Fn(usize) -> Ns) -> &mut Self {
        let latest = self.latest();
        for (index, (Profile { rank, .. }, now)) in self.profiles.iter_mut().zip(&mut self.now).enumerate() {
            let end = latest + transfer_micros(index) * US;
            rank.collectives.push(Collective {
                step: Some(self.step),
                group_id: Some(WORLD),
                name: rank.strings.intern(&format!("hcom_allReduce__007_{}_1", rank.collectives.len())),
                op_type: rank.strings.intern("allReduce"),
                start_ns: *now,
                dur_ns: end - *now,
                ..Collective::default()
            });
            *now = end;
        }
        self
    }
}
