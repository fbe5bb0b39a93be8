//! A comparison as titled tables of text, for the terminal and for Markdown.

use super::{Change, Comparison, Fate, OperatorChange, SourceLineChange, StepShare};
use crate::model::{Lang, Text, format_bytes, format_duration};
use crate::text;

/// Rows of each table; the JSON has more.
const MAX_LISTED_ROWS: usize = 10;

pub struct Section {
    pub title: String,
    pub rows: Vec<SectionRow>,
}

pub struct SectionRow {
    pub label: String,
    /// The baseline, the new run, the change and the ratio.
    pub figures: [String; 4],
    /// The noise, or the calls and kernels; may be empty.
    pub remark: String,
}

impl SectionRow {
    fn new(label: &str, [base, new]: [f64; 2], format: fn(f64) -> String, remark: String) -> SectionRow {
        let change = format!("{}{}", if new > base { "+" } else { "" }, format(new - base));
        let ratio = if base > 0.0 { format!("×{:.2}", new / base) } else { String::new() };
        SectionRow { label: label.trim_end().to_owned(), figures: [format(base), format(new), change, ratio], remark }
    }
}

fn duration(us: f64) -> String {
    format_duration(us * 1e3)
}

fn calls(base: f64, new: f64) -> Text {
    let [base, new] = [base, new].map(|count| (count * 100.0).round() / 100.0);
    if base == new {
        text!("calls: {base}", "调用次数：{base}")
    } else {
        text!("calls: {base} → {new}", "调用次数：{base} → {new}")
    }
}

impl Fate {
    pub fn label(self) -> Text {
        match self {
            Fate::Came => text!("came", "新增"),
            Fate::Went => text!("went", "消失"),
            Fate::Stayed => text!("stayed", "仍存在"),
            Fate::Unchecked => text!("checked in one run only", "仅一次运行可检查"),
        }
    }
}

impl Comparison {
    /// The tables that have rows.
    pub fn sections(&self, lang: Lang) -> Vec<Section> {
        let share = |share: &StepShare| {
            let noise = share.noise_us.map_or(String::new(), |noise| format!("±{}", duration(noise)));
            SectionRow::new(share.label.get(lang), [share.base_us, share.new_us], duration, noise)
        };
        let of_changes = |changes: &[Change]| {
            let row = |it: &Change| {
                let remark = calls(it.base_calls, it.new_calls).get(lang).to_owned();
                SectionRow::new(&format!("{} {}", it.name, it.detail), [it.base_us, it.new_us], duration, remark)
            };
            changes.iter().take(MAX_LISTED_ROWS).map(row).collect()
        };
        let of_operators = |changes: &[OperatorChange]| {
            let row = |it: &OperatorChange| {
                let names = |names: &[String]| if names.is_empty() { "–".to_owned() } else { names.join(", ") };
                let (base, new, calls) =
                    (names(&it.base_kernels), names(&it.new_kernels), calls(it.base_calls, it.new_calls));
                let kernels = if base == new { base } else { format!("{base} → {new}") };
                let remark = format!("{}; {kernels}", calls.get(lang));
                SectionRow::new(&format!("{} {}", it.name, it.detail), [it.base_us, it.new_us], duration, remark)
            };
            changes.iter().take(MAX_LISTED_ROWS).map(row).collect()
        };
        let peaks = (self.memory.iter())
            .map(|it| SectionRow::new(it.label.get(lang), [it.base_bytes, it.new_bytes], format_bytes, String::new()));
        let source_lines = |pick: fn(&SourceLineChange) -> [f64; 2]| {
            let no_stack = text!("No stack", "无调用栈");
            let changed = self.source_lines.iter().filter(|line| pick(line)[0] != pick(line)[1]).take(MAX_LISTED_ROWS);
            changed
                .map(|it| {
                    SectionRow::new(
                        it.source.as_deref().unwrap_or(no_stack.get(lang)),
                        pick(it),
                        format_bytes,
                        String::new(),
                    )
                })
                .collect()
        };
        let op_kernels = self.op_kernels.iter().take(MAX_LISTED_ROWS);
        let op_kernels =
            op_kernels.map(|it| SectionRow::new(&it.name, [it.base_us, it.new_us], duration, String::new()));
        let sections: [(Text, Vec<SectionRow>); _] = [
            (text!("The step", "Step"), self.parts.iter().chain(&self.step).map(share).collect()),
            (
                text!("Kinds of step", "各类 step"),
                self.step_kinds.iter().filter(|_| self.step_kinds.len() > 1).map(share).collect(),
            ),
            (
                text!("Communication and idle time", "通信与空闲"),
                self.lines.iter().take(MAX_LISTED_ROWS).map(share).collect(),
            ),
            (text!("Framework operators", "框架算子"), of_operators(&self.operators)),
            (text!("Modules", "模块"), of_operators(&self.modules)),
            (text!("Kernels by type", "算子（按类型）"), of_changes(&self.kernel_types)),
            (text!("Kernels by shape", "算子（按 Shape）"), of_changes(&self.kernel_shapes)),
            (text!("Collectives", "通信算子"), of_changes(&self.collectives)),
            (text!("Host calls", "Host 调用"), of_changes(&self.host_calls)),
            (text!("Peak memory", "内存峰值"), peaks.collect()),
            (text!("Memory by source line", "按代码行的内存"), source_lines(|it| [it.base_bytes, it.new_bytes])),
            (
                text!("Peak memory by source line", "按代码行的峰值内存"),
                source_lines(|it| [it.base_peak_bytes, it.new_peak_bytes]),
            ),
            (text!("Kernels of msprof op", "msprof op 测量的算子"), op_kernels.collect()),
        ];
        let sections = sections.into_iter().filter(|(_, rows)| !rows.is_empty());
        sections.map(|(title, rows)| Section { title: title.get(lang).to_owned(), rows }).collect()
    }
}
