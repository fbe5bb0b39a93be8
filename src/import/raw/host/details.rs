//! The records that describe an operator, each attached to the call during which it was reported.

use std::hash::BuildHasherDefault;

use indexmap::IndexSet;
use rustc_hash::FxHasher;

use super::HostFolder;
use super::calls::Calls;
use super::tensors::{Signature, Signatures};
use crate::import::raw::kinds::Kind;
use crate::import::raw::records::{
    ContextIdInfo, NodeBasicInfo, Record, Tensor, TensorInfo, TensorInfoHead, level, names,
};
use crate::import::raw::search::{SearchHint, with_key};
use crate::import::raw::texts::Texts;
use crate::model::{Kernel, Sym};

/// What an operator is.
#[derive(Clone, Copy)]
pub struct Basics {
    pub op_type: Sym,
    pub core: Sym,
    blocks: u32,
    hf32: bool,
    state: Sym,
}

impl Basics {
    pub fn new(info: &NodeBasicInfo, is_static: bool, texts: &mut Texts) -> Basics {
        Basics {
            op_type: texts.hashed(info.op_type),
            core: texts.named(names::NODE_TASK_TYPE, info.task_type),
            blocks: info.blocks,
            hf32: info.op_flag != 0,
            state: texts.intern(if is_static { "static" } else { "dynamic" }),
        }
    }

    pub fn apply(self, kernel: &mut Kernel) {
        (kernel.op_type, kernel.core, kernel.state, kernel.hf32) =
            (self.op_type, self.core, self.state, Some(self.hf32));
        set_blocks(kernel, self.blocks);
    }
}

/// `packed` has the block count in its low half, and the other core type's blocks per block in its high half.
pub fn set_blocks(kernel: &mut Kernel, packed: u32) {
    let blocks = packed & 0xFFFF;
    (kernel.blocks, kernel.mix_blocks) = (Some(blocks), Some(blocks * (packed >> 16)));
}

/// A value that was reported during call `span` for the operator whose name has the key `op_name`.
#[derive(Clone, Copy)]
pub struct Attached<T> {
    span: u32,
    pub op_name: u64,
    pub value: T,
}

struct BySpan<T> {
    items: Vec<Attached<T>>,
    hint: SearchHint,
}

impl<T> BySpan<T> {
    fn new<K: Ord>(mut items: Vec<Attached<T>>, within_span: impl Fn(&Attached<T>) -> K) -> BySpan<T> {
        items.sort_by_key(|item| (item.span, within_span(item)));
        BySpan { items, hint: SearchHint::default() }
    }

    fn of(&self, span: u32) -> &[Attached<T>] {
        self.hint.with_key(&self.items, span, |item| item.span)
    }
}

/// A span's items are by name, and its contexts by id.
pub struct SpanRecords {
    basics: BySpan<Basics>,
    signatures: BySpan<Signature>,
    contexts: BySpan<u32>,
    /// Of communication calls; in the order reported.
    context_ranges: BySpan<(u32, u32)>,
}

/// The item that has the first of `names` to occur, else any.
pub fn best_match<'a, T>(items: &'a [Attached<T>], names: &[u64]) -> Option<&'a Attached<T>> {
    names.iter().find_map(|&name| with_key(items, name, |item| item.op_name).last()).or(items.last())
}

impl SpanRecords {
    pub fn read(source: &mut HostFolder, calls: &Calls) -> SpanRecords {
        let clock = source.clock;
        let basics = source.collect(Kind::NodeBasicInfo, |info: NodeBasicInfo, texts, is_static| {
            let span = calls.node.innermost(info.header.thread, clock.ns(info.header.timestamp))?;
            Some(Attached { span, op_name: info.op_name, value: Basics::new(&info, is_static, texts) })
        });
        let (mut contexts, mut context_ranges) = (Vec::new(), Vec::new());
        for series in source.folder.series(Kind::ContextIds) {
            series.checked_records(source.log, |info: ContextIdInfo| {
                let ids = info.ids.get(..info.count as usize)?;
                let (thread, time, op_name) = (info.header.thread, clock.ns(info.header.timestamp), info.op_name);
                if info.header.level == level::COMMUNICATION {
                    let value = (*ids.first()?, *ids.last()?);
                    let span = calls.communication.innermost(thread, time);
                    context_ranges.extend(span.map(|span| Attached { span, op_name: 0, value }));
                } else if let Some(span) = calls.node.innermost(thread, time) {
                    contexts.extend(ids.iter().map(|&value| Attached { span, op_name, value }));
                }
                Some(())
            });
        }
        SpanRecords {
            basics: BySpan::new(basics, |item| item.op_name),
            signatures: BySpan::new(read_signatures(source, calls), |item| item.op_name),
            contexts: BySpan::new(contexts, |context| context.value),
            context_ranges: BySpan::new(context_ranges, |_| ()),
        }
    }

    pub fn basics(&self, node: u32) -> &[Attached<Basics>] {
        self.basics.of(node)
    }

    pub fn signatures(&self, node: u32) -> &[Attached<Signature>] {
        self.signatures.of(node)
    }

    pub fn contexts(&self, node: u32) -> &[Attached<u32>] {
        self.contexts.of(node)
    }

    pub fn context_ranges(&self, communication: u32) -> &[Attached<(u32, u32)>] {
        self.context_ranges.of(communication)
    }
}

/// Joins the records that continue each other. Equal lists of tensors are held once.
fn read_signatures(source: &mut HostFolder, calls: &Calls) -> Vec<Attached<Signature>> {
    let mut lists: IndexSet<Box<[u8]>, BuildHasherDefault<FxHasher>> = IndexSet::default();
    let mut pieces = Vec::new();
    for series in source.folder.series(Kind::TensorInfo) {
        series.frames::<TensorInfo>(source.log, |bytes| {
            let info = TensorInfoHead::decode(bytes)?;
            let tensors = bytes[TensorInfoHead::SIZE..].get(..Tensor::SIZE.checked_mul(info.count as usize)?)?;
            let list = lists.get_index_of(tensors).unwrap_or_else(|| lists.insert_full(tensors.into()).0);
            let span = calls.node.innermost(info.header.thread, source.clock.ns(info.header.timestamp));
            pieces.extend(span.map(|span| ((span, info.op_name, info.header.timestamp), list)));
            Some(())
        });
    }
    pieces.sort_by_key(|&(operator, _)| operator);
    let (mut signatures, mut tensors) = (Signatures::default(), Vec::new());
    let join = |pieces: &[((u32, u64, u64), usize)]| {
        tensors.clear();
        pieces.iter().for_each(|&(_, list)| tensors.extend_from_slice(&lists[list]));
        let (span, op_name, _) = pieces[0].0;
        Attached { span, op_name, value: signatures.of(&tensors, source.texts) }
    };
    pieces.chunk_by(|left, right| left.0 == right.0).map(join).collect()
}
