//! A Chrome trace event, and the arguments that the Ascend profiler gives it.

use crate::import::json::{Fields, RecordCursor, Scalar, json_fields};

/// The fields that every dialect has. `A` is what is wanted of the arguments.
#[derive(Default)]
pub struct TraceEvent<'a, A> {
    pub ph: Scalar<'a>,
    pub name: Scalar<'a>,
    pub cat: Scalar<'a>,
    pub pid: Scalar<'a>,
    pub tid: Scalar<'a>,
    pub ts: Scalar<'a>,
    pub dur: Scalar<'a>,
    pub id: Scalar<'a>,
    pub args: A,
    pub has_args: bool,
    /// The whole event as written.
    pub json: &'a str,
}

impl<'a, A: Fields<'a>> TraceEvent<'a, A> {
    /// Fills in the event with which `text` starts. It is large, so it is not returned.
    pub fn read(&mut self, text: &'a str) -> Option<()> {
        let mut cursor = RecordCursor::new(text);
        cursor.object(|cursor, key| {
            if key != b"args" {
                return cursor.field(key, self);
            }
            self.has_args = cursor.peek()? == b'{';
            match self.has_args {
                true => cursor.object(|cursor, key| cursor.field(key, &mut self.args)),
                false => (!cursor.scalar()?.is_present()).then_some(()),
            }
        })?;
        self.json = cursor.passed();
        Some(())
    }
}

impl<'a, A: Default> Fields<'a> for TraceEvent<'a, A> {
    #[inline]
    fn field(&mut self, key: &[u8]) -> Option<&mut Scalar<'a>> {
        Some(match key {
            b"ph" => &mut self.ph,
            b"name" => &mut self.name,
            b"cat" => &mut self.cat,
            b"pid" => &mut self.pid,
            b"tid" => &mut self.tid,
            b"ts" => &mut self.ts,
            b"dur" => &mut self.dur,
            b"id" => &mut self.id,
            _ => return None,
        })
    }
}

pub type AscendEvent<'a> = TraceEvent<'a, AscendArgs<'a>>;

json_fields! {
    pub struct AscendArgs {
        name: b"name",
        labels: b"labels",

        level: b"level",
        connection_id: b"connection_id",
        input_shapes: b"Input Dims",
        sequence: b"Sequence number",
        stack: b"Call stack",

        task_type: b"Task Type",
        task: b"Task Id",
        stream: b"Physic Stream Id",
        model: b"Model Id" | b"model id",
        context: b"Subtask Id",
        iteration: b"Iteration ID",

        data_type: b"data_type",
        alg_type: b"alg_type",
        count: b"count",
        rank_size: b"rank_size",
        relay: b"relay",
        retry: b"retry",

        transport: b"transport type",
        link: b"link type",
        rdma_type: b"rdma type" | b"rdma_type",
        source: b"src rank",
        destination: b"dst rank",
        bytes: b"size(Byte)",

        mhz: b"MHz",
        kilobytes: b"KB",
    }
}
