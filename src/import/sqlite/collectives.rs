//! A database's collectives and their tasks.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::calls::Callers;
use super::database::{Database, Value};
use super::device::Runs;
use super::names::Names;
use crate::import::comm;
use crate::import::reading::Reading;
use crate::model::{Collective, CommTask, Group, GroupId, Profile, Strings};

pub fn read(
    database: &Database,
    texts: &mut Names,
    callers: &Callers,
    runs: &mut Runs,
    part: &mut Profile,
    reading: &mut Reading,
) {
    let mut groups: BTreeMap<GroupId, Group> = BTreeMap::new();
    let mut rows: FxHashMap<i64, usize> = FxHashMap::default();
    let mut data_types = Names::enumeration(database, "ENUM_HCCL_DATA_TYPE", texts);
    let (strings, collectives) = (&mut reading.strings, &mut part.rank.collectives);
    let flag = |value: Value| value.integer().filter(|&bit| bit >= 0).map(|bit| bit != 0);
    let mut names_devices = false;
    #[rustfmt::skip]
    let columns = [
        "opId", "deviceId", "opName", "opType", "startNs", "endNs", "connectionId", "groupName", "rankSize", "relay", "retry",
        "dataType", "algType", "count",
    ];
    database.each(
        "COMMUNICATION_OP",
        columns,
        |[id, device, name, op_type, start, end, connection, group, size, rest @ ..]| {
            let [relay, retry, data_type, algorithm, count] = rest;
            let (start_ns, dur_ns) = start.until(end)?;
            names_devices |= device.id().is_some();
            if !reading.devices.owns(device.id()) {
                return Some(());
            }
            let group = Some(texts.text(group)).filter(|label| !label.is_empty()).map(comm::group_of_label);
            let (launch_id, operator_id) = callers.of(connection);
            rows.extend(id.integer().map(|id| (id, collectives.len())));
            collectives.push(Collective {
                group_id: group.as_ref().map(|group| group.id),
                start_ns,
                dur_ns,
                data_type: data_types.sym(data_type, strings),
                algorithm: texts.sym(algorithm, strings),
                elements: count.size(),
                relay: flag(relay),
                retry: flag(retry),
                launch_id,
                operator_id,
                ..comm::named(texts.text(name), texts.text(op_type), strings)
            });
            groups.extend(group.map(|group| (group.id, Group { size: size.id().filter(|&size| size > 0), ..group })));
            Some(())
        },
    );
    let with_tasks = read_tasks(database, texts, runs, &rows, &mut groups, part, strings);
    if reading.devices.several() && !names_devices {
        part.rank.collectives.select(&with_tasks);
    }
    part.rank.groups.extend(groups.into_values());
    database.each("COMMUNICATION_SCHEDULE_TASK_INFO", ["globalTaskId"], |[global_id]| {
        runs.of(global_id).to_vec().into_iter().for_each(|row| runs.communicates[row] = true);
        Some(())
    });
}

/// Returns the collectives that have tasks on this device.
fn read_tasks(
    database: &Database,
    texts: &mut Names,
    runs: &mut Runs,
    collective_rows: &FxHashMap<i64, usize>,
    groups: &mut BTreeMap<GroupId, Group>,
    part: &mut Profile,
    strings: &mut Strings,
) -> Vec<usize> {
    let [mut links, mut transports, mut rdma_types] =
        ["ENUM_HCCL_LINK_TYPE", "ENUM_HCCL_TRANSPORT_TYPE", "ENUM_HCCL_RDMA_TYPE"]
            .map(|table| Names::enumeration(database, table, texts));
    let mut taken = vec![0; part.detail.tasks.len()];
    let mut has_tasks = vec![false; part.rank.collectives.len()];
    let columns = [
        "globalTaskId",
        "opId",
        "taskType",
        "planeId",
        "srcRank",
        "dstRank",
        "linkType",
        "transportType",
        "rdmaType",
        "size",
    ];
    database.each(
        "COMMUNICATION_TASK_INFO",
        columns,
        |[global_id, op, name, plane, source, destination, link, transport, rdma, size]| {
            let Some(row) = runs.next(global_id, &mut taken) else { return Some(()) };
            runs.communicates[row] = true;
            let Some(&owner) = op.integer().and_then(|op| collective_rows.get(&op)) else { return Some(()) };
            has_tasks[owner] = true;
            let group_id = part.rank.collectives.group_id[owner];
            if let Some(group) = group_id.and_then(|id| groups.get_mut(&id)) {
                group.position = group.position.or(source.id());
            }
            part.detail.comm_tasks.push(CommTask {
                collective: part.rank.collectives.name[owner],
                group_id,
                name: texts.sym(name, strings),
                plane: plane.id().and_then(|plane| plane.try_into().ok()),
                peer: destination.id().or(source.id()),
                link: links.sym(link, strings),
                transport: transports.sym(transport, strings),
                rdma_type: rdma_types.sym(rdma, strings),
                bytes: size.size(),
                start_ns: part.detail.tasks.start_ns[row],
                dur_ns: part.detail.tasks.dur_ns[row],
            });
            Some(())
        },
    );
    (0..has_tasks.len()).filter(|&row| has_tasks[row]).collect()
}
