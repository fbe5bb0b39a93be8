//! The shapes, types and formats of an operator's tensors, written out once for each distinct list.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::import::raw::records::{NONE, Record, Tensor, names};
use crate::import::raw::texts::Texts;
use crate::model::{Kernel, Sym};

const INPUT: u32 = 0;
const OUTPUT: u32 = 1;

/// Shapes, data types and formats: of the inputs, then of the outputs.
#[derive(Clone, Copy, Default)]
pub struct Signature([[Sym; 3]; 2]);

impl Signature {
    pub fn apply(self, kernel: &mut Kernel) {
        [kernel.input_shapes, kernel.input_dtypes, kernel.input_formats] = self.0[0];
        [kernel.output_shapes, kernel.output_dtypes, kernel.output_formats] = self.0[1];
    }
}

#[derive(Default)]
pub struct Signatures(FxHashMap<Box<[u8]>, Signature>);

impl Signatures {
    /// `records` are [`Tensor`]s as in the file. Most lists repeat, and are not decoded again.
    pub fn of(&mut self, records: &[u8], texts: &mut Texts) -> Signature {
        if let Some(&known) = self.0.get(records) {
            return known;
        }
        let tensors = records.chunks_exact(Tensor::SIZE).filter_map(Tensor::decode).collect_vec();
        let signature = Signature([INPUT, OUTPUT].map(|kind| {
            [shape, data_type, format].map(|describe| {
                texts.intern(&tensors.iter().filter(|tensor| tensor.kind == kind).map(describe).join(";"))
            })
        }));
        self.0.insert(records.into(), signature);
        signature
    }
}

/// Only the zeros at the end are padding.
fn shape(tensor: &Tensor) -> String {
    let rank = tensor.dims.iter().rposition(|&dim| dim != 0).map_or(0, |last| last + 1);
    tensor.dims[..rank].iter().join(",")
}

fn data_type(tensor: &Tensor) -> String {
    names::TENSOR_DTYPE.name(tensor.dtype).unwrap_or("UNDEFINED").to_owned()
}

fn format(tensor: &Tensor) -> String {
    if tensor.format == NONE {
        return "UNDEFINED".to_owned();
    }
    let (main, sub) = (tensor.format & 0xFF, tensor.format >> 8 & 0xFFFF);
    let name = names::TENSOR_FORMAT.name(main).map_or_else(|| main.to_string(), str::to_owned);
    if sub == 0 { name } else { format!("{name}:{sub}") }
}
