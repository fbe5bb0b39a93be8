//! Who is in each communication group, and whether they were all captured.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::model::*;
use crate::text;

/// An operator's name holds its group's hash modulo this.
const NAME_HASH_MODULUS: u64 = 1000;
/// The id for collectives that name no group at all.
const UNNAMED: GroupId = 0;

/// A communication group as all captured ranks together know it.
#[derive(Clone, Debug, Default)]
pub struct JobGroup {
    pub id: GroupId,
    /// `tp`, `dp`, `pp`, `default_group`…
    pub role: Option<String>,
    pub role_inferred: bool,
    /// The number of members; from link positions alone it is the least that there can be.
    pub size: Option<u32>,
    /// Whether every member was captured. Only then is waiting told from transfer.
    pub complete: bool,
    /// The global rank at each known position.
    pub positions: BTreeMap<u32, u32>,
    /// The captured members, as ascending indices into the job's ranks.
    pub members: Vec<usize>,
    /// Whether any collective ran in it.
    pub used: bool,
}

impl JobGroup {
    /// Every member that is known, captured or not; ascending.
    pub fn known_ranks(&self, ranks: &[Rank]) -> Vec<u32> {
        let captured = self.members.iter().map(|&member| ranks[member].id);
        captured.chain(self.positions.values().copied()).sorted().dedup().collect()
    }

    /// Whether the role is this one, or a combination that begins with it such as `dp_cp`.
    pub fn has_role(&self, role: &str) -> bool {
        self.role.as_deref().is_some_and(|own| own.split(['_', '-']).next() == Some(role))
    }

    pub fn is_tensor_parallel(&self) -> bool {
        self.role.as_deref() == Some("tp")
    }
}

/// The group of a collective. The lowest profiler level records only the three digits in its name.
pub(super) fn group_of(rank: &Rank, row: usize) -> GroupId {
    rank.collectives.group_id[row].unwrap_or_else(|| {
        let name = &rank.strings[rank.collectives.name[row]];
        let digits = name.split_once("__").and_then(|(_, rest)| rest.split('_').next()?.parse::<u64>().ok());
        let recorded = rank.groups.iter().map(|group| group.id).filter(|id| Some(id % NAME_HASH_MODULUS) == digits);
        recorded.exactly_one().ok().or(digits).unwrap_or(UNNAMED)
    })
}

/// The number of ranks in the job, where it is stated or recorded.
pub(super) fn world_size(ranks: &[Rank], hints: &Hints) -> Option<u32> {
    let of_layout = |sizes: ParallelSizes| {
        let product = [sizes.tensor, sizes.context, sizes.data, sizes.pipeline].into_iter();
        sizes.world.or(product.map(Some).reduce(|all, one| all?.checked_mul(one?))?)
    };
    let default_group = || {
        let mut groups = ranks.iter().flat_map(|rank| &rank.groups);
        groups.find(|group| group.role.as_deref() == Some("default_group")).and_then(recorded_size)
    };
    let recorded = || ranks.iter().find_map(|rank| rank.meta.parallel_sizes?.world).or_else(default_group);
    hints.world_size.or(hints.layout.and_then(of_layout)).or_else(recorded).filter(|&size| size > 0)
}

fn recorded_size(group: &Group) -> Option<u32> {
    group.size.or(u32::try_from(group.members.len()).ok()).filter(|&size| size > 0)
}

/// What the ranks' files say about one group.
#[derive(Default)]
struct GroupRecords {
    group: JobGroup,
    /// One more than the highest position that anything names.
    least_size: u32,
    /// The members that sent to another.
    senders: BTreeSet<usize>,
}

impl GroupRecords {
    fn add_member(&mut self, index: usize) {
        if self.group.members.last() != Some(&index) {
            self.group.members.push(index);
        }
    }

    fn add_record(&mut self, record: &Group, rank: u32) {
        let group = &mut self.group;
        group.role = group.role.take().or_else(|| record.role.clone());
        group.size = group.size.max(recorded_size(record));
        if group.positions.len() < record.members.len() {
            group.positions = (0..).zip(record.members.iter().copied()).collect();
        }
        if let Some(position) = record.position {
            self.place(position, rank);
        }
    }

    fn place(&mut self, position: u32, rank: u32) {
        self.group.positions.entry(position).or_insert(rank);
        self.least_size = self.least_size.max(position.saturating_add(1));
    }
}

fn gather(ranks: &[Rank]) -> BTreeMap<GroupId, GroupRecords> {
    let mut all: BTreeMap<GroupId, GroupRecords> = BTreeMap::new();
    for (index, rank) in ranks.iter().enumerate() {
        for record in &rank.groups {
            let evidence = all.entry(record.id).or_default();
            evidence.add_member(index);
            evidence.add_record(record, rank.id);
        }
        for id in (0..rank.collectives.len()).map(|row| group_of(rank, row)).dedup() {
            let evidence = all.entry(id).or_default();
            evidence.add_member(index);
            evidence.group.used = true;
        }
        for (id, link) in rank.links.iter().filter_map(|link| Some((link.group_id?, link))) {
            let evidence = all.entry(id).or_default();
            evidence.add_member(index);
            if &rank.strings[link.transport] == LOCAL {
                evidence.place(link.peer_position, rank.id);
            } else {
                evidence.least_size = evidence.least_size.max(link.peer_position.saturating_add(1));
                evidence.senders.insert(index);
            }
        }
    }
    all
}

/// All groups, by id.
pub(super) fn resolve(ranks: &[Rank], hints: &Hints) -> Vec<JobGroup> {
    let all = gather(ranks);
    let world = world_size(ranks, hints);
    let communicating = ranks.iter().filter(|rank| rank.has_whole_collectives()).count();
    let is_whole = world.is_some_and(|size| communicating >= size as usize);
    let lacks_members =
        |one: &GroupRecords| one.group.size.unwrap_or(one.least_size) as usize > one.group.members.len();
    let seems_whole = world.is_none()
        && communicating > 1
        && ranks.last().is_some_and(|last| last.id as usize + 1 == communicating)
        && !all.values().any(lacks_members);
    let groups = all.into_iter().map(|(id, GroupRecords { mut group, least_size, senders })| {
        let captured = group.members.len() as u32;
        // A small collective may show links from only some members, so positions alone can hide absent ones.
        let positions_tell =
            least_size > captured || (least_size == captured && (seems_whole || senders.len() == group.members.len()));
        group.size = (hints.group_sizes.get(&id.to_string()).copied())
            .or(group.size)
            .or(is_whole.then_some(captured.max(least_size)))
            .or(positions_tell.then_some(least_size));
        let with_data = group.members.iter().filter(|&&member| ranks[member].has_whole_collectives()).count();
        group.complete = group.size.is_some_and(|size| with_data >= size as usize);
        if group.size == Some(captured) {
            place_the_rest(&mut group, ranks);
        }
        JobGroup { id, ..group }
    });
    groups.collect()
}

/// Frameworks number the members of a group in rank order.
fn place_the_rest(group: &mut JobGroup, ranks: &[Rank]) {
    let placed: BTreeSet<u32> = group.positions.values().copied().collect();
    let unplaced = group.members.iter().map(|&member| ranks[member].id).filter(|rank| !placed.contains(rank));
    let free = (0..group.members.len() as u32).filter(|position| !group.positions.contains_key(position)).collect_vec();
    group.positions.extend(free.into_iter().zip(unplaced));
}

pub(super) fn index_of(groups: &[JobGroup], id: GroupId) -> Option<usize> {
    groups.binary_search_by_key(&id, |group| group.id).ok()
}

/// Turns the positions that links and sends name into global ranks.
pub(super) fn name_peers(ranks: &mut [Rank], groups: &[JobGroup]) {
    let rank_at = |id: GroupId, position: u32| groups[index_of(groups, id)?].positions.get(&position).copied();
    for rank in ranks {
        for row in 0..rank.links.len() {
            let link = rank.links.get(row);
            rank.links.peer[row] = link.group_id.and_then(|id| rank_at(id, link.peer_position)).or(link.peer);
        }
        for row in 0..rank.collectives.len() {
            let named = rank.collectives.peer_position[row].and_then(|position| rank_at(group_of(rank, row), position));
            rank.collectives.peer[row] = named.or(rank.collectives.peer[row]);
        }
    }
}

/// Fills each rank's rows of the `comm_groups` table.
pub(super) fn list_memberships(ranks: &mut [Rank], groups: &[JobGroup]) {
    for group in groups {
        let position_of: BTreeMap<u32, u32> = group.positions.iter().map(|(&at, &rank)| (rank, at)).collect();
        for &member in &group.members {
            let rank = &mut ranks[member];
            rank.joined.memberships.push(Membership {
                id: group.id,
                name: rank.groups.iter().find(|own| own.id == group.id).and_then(|own| own.name.clone()),
                role: group.role.clone(),
                position: position_of.get(&rank.id).copied(),
                size: group.size,
                complete: group.complete,
                role_inferred: group.role_inferred,
            });
        }
    }
}

/// Says what to capture, if any group that communicates has members absent or unknown.
pub(super) fn missing_ranks(ranks: &[Rank], groups: &[JobGroup], hints: &Hints) -> Option<Notice> {
    let partial = groups.iter().filter(|group| group.used && !group.complete).collect_vec();
    let has_data = |id: &u32| {
        ranks.binary_search_by_key(id, |rank| rank.id).is_ok_and(|index| ranks[index].has_whole_collectives())
    };
    let named = partial.iter().flat_map(|group| group.positions.values().copied()).filter(|id| !has_data(id));
    let named = named.sorted().dedup().collect_vec();
    let most_in_one =
        partial.iter().map(|group| (group.size.unwrap_or(0) as usize).saturating_sub(group.members.len()));
    let in_groups = most_in_one.max()?.max(named.len());
    let communicating = ranks.iter().filter(|rank| rank.has_whole_collectives()).count();
    let with_steps = ranks.iter().filter(|rank| rank.steps.comm_ns.iter().any(|&ns| ns > 0)).count();
    let world = (world_size(ranks, hints).unwrap_or(0) as usize).max(with_steps);
    let absent = in_groups.max(world.saturating_sub(communicating));
    let (affected, used) = (partial.len(), groups.iter().filter(|group| group.used).count());
    let (count, message) = if absent == 0 {
        let message = text!(
            "The size of {affected} of {used} communication groups is not recorded, so there waiting is not told from \
             transfer and no rank is blamed. Capture every rank with profiler_level=Level1, or state the job's size.",
            "{used} 个通信域中有 {affected} 个未记录成员数，因此无法区分其中的等待与传输，也不判定慢卡。\
             请用 profiler_level=Level1 采集所有 Rank，或手动填写任务的卡数。"
        );
        (communicating, message)
    } else {
        let example = match named.is_empty() {
            true => Text::default(),
            false => text!(" ({who})", "（{who}）", who = ranks_text(&named)),
        };
        let total = absent + communicating;
        let message = text!(
            "The collectives of {absent} of at least {total} ranks{example} are missing or incomplete. In {affected} of {used} \
             communication groups waiting is therefore not told from transfer, and no rank is blamed. Capture every \
             rank of those groups in one run, with profiler_level=Level1.",
            "至少 {total} 个 Rank 中有 {absent} 个的通信数据缺失或不完整{example}。{used} 个通信域中有 {affected} 个因此无法区分\
             等待与传输，也不判定慢卡。请在同一次运行中用 profiler_level=Level1 采集这些通信域的所有 Rank。",
            example = example
        );
        (absent, message)
    };
    Some(Notice::new("missing-ranks", message).counted(count as u64))
}
