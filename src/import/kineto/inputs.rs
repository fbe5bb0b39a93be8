//! An operator's arguments, rewritten from Kineto's JSON into the model's lists.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::event::KinetoArgs;
use crate::model::{Strings, Sym};

/// Shapes, types and values, with one entry for each argument, or for each tensor of a list.
#[derive(Clone, Copy, Default)]
pub struct OperatorInputs {
    pub shapes: Sym,
    pub dtypes: Sym,
    pub values: Sym,
}

/// Arguments repeat from layer to layer, and are slow to decode.
#[derive(Default)]
pub struct InputCache {
    known: FxHashMap<Box<str>, OperatorInputs>,
    key: String,
}

impl InputCache {
    pub fn of(&mut self, args: &KinetoArgs, strings: &mut Strings) -> OperatorInputs {
        let written = [args.input_dims, args.input_types, args.input_values].map(|list| list.written());
        if written[0].is_empty() {
            return OperatorInputs::default();
        }
        self.key.clear();
        self.key.extend(written);
        if let Some(&known) = self.known.get(self.key.as_str()) {
            return known;
        }
        let inputs = decode(written.map(|json| serde_json::from_str(json).unwrap_or_default()), strings);
        self.known.insert(self.key.as_str().into(), inputs);
        inputs
    }
}

fn decode([dims, types, values]: [Vec<Value>; 3], strings: &mut Strings) -> OperatorInputs {
    let word = |list: &[Value], position: usize| list.get(position).and_then(Value::as_str).unwrap_or("").to_owned();
    let mut lists: [Vec<String>; 3] = Default::default();
    for (position, argument) in dims.iter().enumerate() {
        let tensors = match argument.as_array() {
            Some(tensors) if tensors.first().is_some_and(Value::is_array) => &tensors[..],
            _ => std::slice::from_ref(argument),
        };
        let (dtype, mut value) = (dtype(&word(&types, position)), word(&values, position).replace([' ', ';'], ""));
        for tensor in tensors {
            lists[0].push(tensor.as_array().into_iter().flatten().filter_map(Value::as_i64).join(","));
            lists[1].push(dtype.to_owned());
            lists[2].push(std::mem::take(&mut value));
        }
    }
    let [shapes, dtypes, values] = lists.map(|list| strings.intern(list.join(";").trim_end_matches(';')));
    OperatorInputs { shapes, dtypes, values }
}

/// The word of Ascend's kernel table for a C++ type, so that both vendors' kernels compare. Scalars have none.
fn dtype(cpp_name: &str) -> &'static str {
    match cpp_name.trim_start_matches("c10::") {
        "float" => "FLOAT",
        "double" => "DOUBLE",
        "Half" => "FLOAT16",
        "BFloat16" => "DT_BF16",
        "long int" | "long" | "long long" | "__int64" => "INT64",
        "int" => "INT32",
        "short int" | "short" => "INT16",
        "signed char" => "INT8",
        "unsigned char" => "UINT8",
        "bool" => "BOOL",
        "complex<float>" => "COMPLEX64",
        "complex<double>" => "COMPLEX128",
        name if name.starts_with("Float8_e4m3") => "FLOAT8_E4M3FN",
        name if name.starts_with("Float8_e5m2") => "FLOAT8_E5M2",
        _ => "",
    }
}
