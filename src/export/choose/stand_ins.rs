//! Stand-ins for hosts, groups and addresses. They keep equal things equal, and no guess can be tested against them.
//!
//! A job that is packed at once numbers them by what leaves anyway. Processes that each see a part of it cannot, so
//! they hash with a secret that they share.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};

use crate::import::bundle::layout::Numbering;
use crate::model::{GroupId, Rank, group_hash};

/// The name of a collective holds its group's id modulo this, and the lowest profiler level records no more of it.
const NAME_MODULUS: u64 = 1000;
/// Enough for thousands of groups not to collide. A group's name holds a time in microseconds, so with so few digits
/// every address has some name that fits, even where the secret is known.
const GROUP_NUMBERS: u64 = 10_000_000;

/// How the stand-ins of one bundle come to agree with those of others.
#[derive(Clone, Debug, Default)]
pub struct Agreement {
    /// The user's secret; may be empty.
    pub key: String,
    pub launch: Option<Launch>,
}

/// What the tasks of one launch of `pack` have in common.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Known to all tasks, and in no bundle; may be empty.
    pub secret: String,
    /// The lowest rank of each host whose captures this task can all see.
    pub lowest_ranks: BTreeMap<String, u32>,
    /// How many captures come before this task's.
    pub earlier_captures: u32,
}

pub(super) struct StandIns {
    secret: Option<String>,
    earlier_captures: u32,
    hosts: BTreeMap<String, String>,
    group_ids: FxHashMap<GroupId, GroupId>,
    taken_ids: FxHashSet<GroupId>,
    group_names: BTreeMap<String, GroupId>,
    addresses: FxHashMap<String, usize>,
}

fn hash(parts: &[&str]) -> u64 {
    let digest = Sha256::digest(parts.join("\0"));
    u64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
}

impl StandIns {
    pub fn new(ranks: &[Rank], Agreement { key, launch }: &Agreement) -> StandIns {
        let key = Some(key).filter(|key| !key.is_empty());
        let secret = key.or(launch.as_ref().map(|launch| &launch.secret));
        let is_secret_known = secret.is_none_or(|secret| secret.is_empty());
        // A launch's may be long, so it is hashed once.
        let secret = secret.map(|secret| format!("{:x}", Sha256::digest(secret)));
        let mut stand_ins = StandIns {
            secret: secret.clone(),
            earlier_captures: launch.as_ref().map_or(0, |launch| launch.earlier_captures),
            hosts: BTreeMap::new(),
            group_ids: FxHashMap::default(),
            taken_ids: FxHashSet::default(),
            group_names: group_names(ranks),
            addresses: FxHashMap::default(),
        };
        for (rank, host) in ranks.iter().filter_map(|rank| Some((rank, rank.meta.host.as_ref()?))) {
            let lowest = launch.as_ref().filter(|_| key.is_none()).and_then(|launch| launch.lowest_ranks.get(host));
            let stand_in = match (lowest, secret.as_ref().filter(|_| !is_secret_known)) {
                (Some(lowest), _) => format!("host-{lowest}"),
                (None, Some(secret)) => format!("host-{:010x}", hash(&["host", secret, host]) >> 24),
                (None, None) => format!("host-{}", stand_ins.number_of(rank)),
            };
            stand_ins.hosts.entry(host.clone()).or_insert(stand_in);
        }
        stand_ins.number_groups(ranks);
        stand_ins
    }

    /// A group goes by its recorded members and the digits in its collectives' names, so bundles that were packed
    /// apart mostly agree too.
    fn number_groups(&mut self, ranks: &[Rank]) {
        let mut described = FxHashMap::default();
        for group in ranks.iter().flat_map(|rank| &rank.groups).filter(|group| !group.members.is_empty()) {
            described.entry(group.id).or_insert_with(|| hash(&[&format!("{:?}", group.members)]) % GROUP_NUMBERS);
        }
        let mut ungrouped_digits = BTreeSet::new();
        for rank in ranks {
            for (id, &name) in rank.collectives.group_id.iter().zip(&rank.collectives.name) {
                let mut digits = digits_in(&rank.strings[name]);
                match *id {
                    Some(id) if self.group_ids.contains_key(&id) => {}
                    Some(id) => {
                        let is_shown = digits.any(|digits| digits == id % NAME_MODULUS);
                        self.add_group(id, described.get(&id).copied(), is_shown);
                    }
                    None => ungrouped_digits.extend(digits.next()),
                }
            }
        }
        let named: Vec<GroupId> = self.group_names.values().copied().collect();
        for id in ranks.iter().flat_map(|rank| &rank.groups).map(|group| group.id).chain(named) {
            self.add_group(id, described.get(&id).copied(), ungrouped_digits.contains(&(id % NAME_MODULUS)));
        }
    }

    /// `is_shown` says that the id's last digits are in the names of collectives, which they must go on matching.
    fn add_group(&mut self, id: GroupId, number: Option<u64>, is_shown: bool) -> GroupId {
        // Such an id is no more than those digits.
        if id < NAME_MODULUS {
            return id;
        }
        *self.group_ids.entry(id).or_insert_with(|| match &self.secret {
            Some(secret) => {
                (1 + hash(&["group", secret, &id.to_string()]) % GROUP_NUMBERS) * NAME_MODULUS + id % NAME_MODULUS
            }
            None => {
                let digits = if is_shown { id % NAME_MODULUS } else { 0 };
                let mut ids = (1 + number.unwrap_or(0)..).map(|number| number * NAME_MODULUS + digits);
                ids.find(|&id| self.taken_ids.insert(id)).expect("the range has no end")
            }
        })
    }

    pub fn numbering(&self) -> Numbering {
        self.secret.as_ref().map_or(Numbering::Own, |secret| Numbering::Secret(hash(&["check", secret]) as u8))
    }

    /// The rank's number in the whole job, as far as it can be known here.
    fn number_of(&self, rank: &Rank) -> u32 {
        rank.id + if rank.meta.recorded_rank.is_some() { 0 } else { self.earlier_captures }
    }

    pub fn folder(&self, rank: &Rank) -> String {
        format!("rank{}", self.number_of(rank))
    }

    pub fn host(&self, name: &str) -> String {
        self.hosts.get(name).cloned().unwrap_or_else(|| "host".to_owned())
    }

    pub fn group_id(&mut self, id: GroupId) -> GroupId {
        self.add_group(id, None, false)
    }

    pub fn group_name(&mut self, name: &str) -> String {
        let id = self.group_names.get(name).copied().unwrap_or_else(|| group_hash(name));
        format!("group-{}", self.group_id(id))
    }

    pub fn address(&mut self, address: &str) -> String {
        let next = self.addresses.len() + 1;
        format!("address-{}", self.addresses.entry(address.to_owned()).or_insert(next))
    }

    /// Each way in which free text could spell a host or a group, with its stand-in.
    pub fn by_name(&self) -> impl Iterator<Item = (String, String)> {
        let hosts = self.hosts.iter().flat_map(|(name, stand_in)| {
            [name, name.split('.').next().unwrap_or(name)].map(|name| (name.to_owned(), stand_in.clone()))
        });
        let names = self
            .group_names
            .iter()
            .filter_map(|(name, id)| Some((name.clone(), format!("group-{}", self.group_ids.get(id)?))));
        hosts.chain(names).chain(self.group_ids.iter().map(|(id, stand_in)| (id.to_string(), stand_in.to_string())))
    }
}

fn group_names(ranks: &[Rank]) -> BTreeMap<String, GroupId> {
    let mut names = BTreeMap::new();
    for rank in ranks {
        let (calls, tasks) = (&rank.hccl_op_info, &rank.dpu_hccl_tasks);
        let in_rows = calls.group_name.iter().zip(&calls.group_id).chain(tasks.group_name.iter().zip(&tasks.group_id));
        let in_rows = in_rows.filter_map(|(&name, &id)| Some((rank.strings.get(name)?, id)));
        for (name, id) in rank.groups.iter().filter_map(|group| Some((group.name.as_deref()?, group.id))).chain(in_rows)
        {
            if !names.contains_key(name) {
                names.insert(name.to_owned(), id);
            }
        }
    }
    names
}

/// The numbers of three digits in a name such as `hcom_allReduce__586_0_1`.
fn digits_in(name: &str) -> impl Iterator<Item = u64> {
    name.split('_').filter(|part| part.len() == 3).filter_map(|part| part.parse().ok())
}
