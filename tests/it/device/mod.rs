//! Idle time, kernels and memory of one device, and the rules about them.

mod cases;
mod corpus;
mod idle;
mod kernels;
mod memory;
mod simulated;

use npulens::Session;
use npulens::model::*;

use crate::support::{EPOCH, MS, US};

const MAIN_THREAD: u32 = 1;

/// One rank, written in time order. `now` is where the device's work ends so far.
struct Script {
    profile: Profile,
    now: Ns,
    step: i32,
}

/// A kernel as the kernel table has it.
#[derive(Clone, Copy)]
struct Op {
    op_type: &'static str,
    core: &'static str,
    inputs: &'static str,
    outputs: &'static str,
    dtypes: &'static str,
    formats: &'static str,
    blocks: u32,
    /// The ratio of the cube pipe.
    busy: f64,
    dur_ns: Ns,
}

/// 137 GFLOP at 200 TFLOPS.
const MATMUL: Op = Op {
    op_type: "MatMulV3",
    core: "AI_CORE",
    inputs: "4096,4096;4096,4096",
    outputs: "4096,4096",
    dtypes: "DT_BF16;DT_BF16",
    formats: "ND;ND",
    blocks: 20,
    busy: 0.9,
    dur_ns: 687_195,
};

fn vector(op_type: &'static str, dur_ns: Ns) -> Op {
    Op { op_type, core: "AI_VECTOR_CORE", inputs: "4096,4096", blocks: 40, dur_ns, ..MATMUL }
}

impl Script {
    /// A rank with 100 ms of well-behaved work, launched ahead of time.
    fn healthy() -> Script {
        let mut script = Script::empty();
        script.host(Layer::Gc, "GC", -2 * MS, 10 * US);
        script.run(Op { dur_ns: 100 * MS, inputs: "4096,4096;4096,596992", outputs: "4096,596992", ..MATMUL });
        script
    }

    fn empty() -> Script {
        let mut profile = Profile::default();
        profile.rank.meta.chip = Chip { name: None, cube_cores: Some(20), vector_cores: Some(40), mhz: Some(1650) };
        profile.detail.counters = Counters::new(vec!["aic_mac_ratio".into(), "aic_mte2_ratio".into()]);
        profile.detail.frequency.push(FrequencySample { start_ns: EPOCH, mhz: 1650, die: None });
        Script { profile, now: EPOCH, step: 1 }
    }

    fn sym(&mut self, text: &str) -> Sym {
        self.profile.rank.strings.intern(text)
    }

    /// A call on the main thread, from `offset` after `now`.
    fn host(&mut self, layer: Layer, name: &str, offset: Ns, dur_ns: Ns) -> u32 {
        let (name, start_ns) = (self.sym(name), self.now + offset);
        let call = HostCall { thread: MAIN_THREAD, layer, name, start_ns, dur_ns, ..HostCall::default() };
        self.profile.detail.host_calls.add(call)
    }

    /// Runs `op` at once; it was launched before the capture's first kernel.
    fn run(&mut self, op: Op) {
        self.launch(op, EPOCH - MS - self.now);
    }

    /// Runs `op` after a gap that ends with its launch.
    fn run_after(&mut self, gap: Ns, op: Op) {
        self.now += gap;
        self.launch(op, -8 * US);
    }

    fn launch(&mut self, op: Op, offset: Ns) {
        let kernel = Kernel {
            step: Some(self.step),
            name: self.sym(op.op_type),
            op_type: self.sym(op.op_type),
            core: self.sym(op.core),
            input_shapes: self.sym(op.inputs),
            input_dtypes: self.sym(op.dtypes),
            input_formats: self.sym(op.formats),
            output_shapes: self.sym(op.outputs),
            output_formats: self.sym(op.formats),
            blocks: Some(op.blocks),
            start_ns: self.now,
            dur_ns: op.dur_ns,
            operator_id: Some(self.host(Layer::Framework, "aten::mm", offset - US, 4 * US)),
            launch_id: Some(self.host(Layer::Node, "launch", offset, 2 * US)),
            counter_row: self.profile.detail.counters.push([op.busy, 0.1]),
            ..Kernel::default()
        };
        self.profile.detail.kernels.push(kernel);
        self.now += op.dur_ns;
    }

    fn set(&mut self, variable: &str, value: &str) {
        self.profile.rank.meta.environment.insert(variable.into(), value.into());
    }

    fn open(self) -> Session {
        Session::from_profiles(vec![self.profile])
    }
}

fn digest(session: &Session) -> &DeviceDigest {
    &session.job().ranks[0].digest.device
}

fn is_device_rule(id: &str) -> bool {
    npulens::rules::device::RULES.iter().any(|rule| rule.id == id)
}

fn device_findings(session: &Session) -> Vec<&Finding> {
    session.report().findings.iter().filter(|finding| is_device_rule(&finding.rule)).collect()
}

#[track_caller]
fn assert_has_evidence(session: &Session, finding: &Finding) {
    let rows = session.query(&finding.evidence).unwrap_or_else(|error| panic!("{}: {error}", finding.evidence));
    assert!(!rows.rows.is_empty(), "no rows from {}", finding.evidence);
}

/// The finding of `rule`, which must be the only one and have evidence.
#[track_caller]
fn only<'a>(session: &'a Session, rule: &str) -> &'a Finding {
    let findings = device_findings(session);
    assert_eq!(findings.iter().map(|finding| finding.rule.as_str()).collect::<Vec<_>>(), [rule]);
    assert_has_evidence(session, findings[0]);
    findings[0]
}

#[track_caller]
fn assert_costs(finding: &Finding, expected_ns: Ns) {
    crate::support::assert_close(finding.cost_us.unwrap(), expected_ns as f64 / 1e3, expected_ns as f64 / 1e3 * 0.01);
    assert!(finding.focus.is_some());
}

#[track_caller]
fn assert_quiet(session: &Session) {
    assert_eq!(device_findings(session), Vec::<&Finding>::new());
}
