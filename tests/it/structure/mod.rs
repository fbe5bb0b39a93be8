//! Categories, layers, phases, modules, kinds of step and the roofline.

mod kinds;
mod layers;
mod phases;
mod real;
mod roofline;

use itertools::Itertools;
use npulens::Session;
use npulens::model::*;

use crate::support::{EPOCH, US};

const ATTENTION: &str = "RmsNorm MatMulV2 RotaryMul FlashAttentionScore MatMulV2 Add";
const SERVING_ATTENTION: &str = "RmsNorm MatMulV2 RotaryMul FusedInferAttentionScore MatMulV2 Add";
const MLP: &str = "RmsNorm MatMulV2 SwiGlu MatMulV2 Add";
const BACKWARD_LAYER: &str = "MatMulV2 MatMulV2 SwiGluGrad MatMulV2 MatMulV2 RmsNormGrad Add MatMulV2 MatMulV2 \
                              FlashAttentionScoreGrad RotaryMulGrad MatMulV2 MatMulV2 RmsNormGrad Add";

/// One rank's kernel table, written in time order. Each kernel copies `template` and is followed by `gap_ns`.
struct Table {
    profile: Profile,
    template: Kernel,
    gap_ns: Ns,
}

impl Table {
    fn new() -> Table {
        let template = Kernel { step: Some(1), start_ns: EPOCH, dur_ns: 10 * US, ..Kernel::default() };
        Table { profile: Profile::default(), template, gap_ns: US }
    }

    fn sym(&mut self, text: &str) -> Sym {
        self.profile.rank.strings.intern(text)
    }

    /// Runs kernels written as `Type` or `Type:inputs>outputs`. The word `transfer` is a pipeline's send and receive.
    fn run(&mut self, kernels: &str) -> &mut Table {
        for word in kernels.split_whitespace() {
            let (op_type, tensors) = word.split_once(':').unwrap_or((word, ""));
            let (inputs, outputs) = tensors.split_once('>').unwrap_or((tensors, ""));
            let (op_type, input_shapes, output_shapes) = (self.sym(op_type), self.sym(inputs), self.sym(outputs));
            let Kernel { step, start_ns, dur_ns, .. } = self.template;
            if word == "transfer" {
                let op_type = self.sym("batchSendRecv");
                self.profile.rank.collectives.push(Collective {
                    step,
                    op_type,
                    start_ns,
                    dur_ns,
                    ..Collective::default()
                });
            } else {
                let kernel = Kernel { name: op_type, op_type, input_shapes, output_shapes, ..self.template };
                self.profile.detail.kernels.push(kernel);
            }
            self.template.start_ns += dur_ns + self.gap_ns;
        }
        self
    }

    fn repeat(&mut self, times: usize, parts: &[&str]) -> &mut Table {
        self.run(&vec![parts.join(" "); times].join(" "))
    }

    fn next_step(&mut self) -> &mut Table {
        self.template.step = self.template.step.map(|step| step + 1);
        self
    }

    fn open(&self) -> Session {
        Session::from_profiles(vec![self.profile.clone()])
    }
}

/// The runs of equal values in a column of the first rank's kernels, each with its length.
fn runs<T: PartialEq>(session: &Session, column: impl Fn(Kernel) -> T) -> Vec<(usize, T)> {
    session.detail(session.job().ranks[0].id).unwrap().kernels.iter().map(column).dedup_with_count().collect()
}

fn structure(session: &Session) -> &StructureDigest {
    &session.scoped_job().ranks[0].digest.structure
}

/// The first cell of a query's answer.
#[track_caller]
fn number(session: &Session, sql: &str) -> f64 {
    let rows = serde_json::to_value(session.query(sql).unwrap()).unwrap();
    rows["rows"][0][0].as_f64().unwrap_or_else(|| panic!("{sql} gives {rows}"))
}
