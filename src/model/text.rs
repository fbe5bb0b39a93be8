//! Text for people, in both languages, and the one way to write each unit in it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::words;

words! {
    /// A language of the page and the findings.
    Lang { En = "en", Zh = "zh", }
}

/// A message in English and Simplified Chinese. Make one with [`text!`](crate::text).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct Text {
    pub en: String,
    pub zh: String,
}

impl Text {
    pub fn get(&self, lang: Lang) -> &str {
        match lang {
            Lang::En => &self.en,
            Lang::Zh => &self.zh,
        }
    }

    /// A label or title as part of a sentence. A first word with more capitals, such as `RDMA`, stays as it is.
    pub fn in_sentence(mut self) -> Text {
        let is_plain = self.en.split(' ').next().is_some_and(|word| !word.chars().skip(1).any(char::is_uppercase));
        if let Some(initial) = self.en.get_mut(..1).filter(|_| is_plain) {
            initial.make_ascii_lowercase();
        }
        self
    }

    /// This text followed by further sentences.
    pub fn then(self, next: Text) -> Text {
        let space = if self.en.is_empty() || next.en.is_empty() { "" } else { " " };
        Text { en: self.en + space + &next.en, zh: self.zh + &next.zh }
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.en)
    }
}

/// A [`Text`] from an English and a Chinese format string. `name = value` arguments are themselves `Text`s, and each
/// string gets its own language of them: `text!("{who} is late", "{who} 迟到", who = ranks_text(&ranks))`.
#[macro_export]
macro_rules! text {
    ($en:literal, $zh:literal $(, $name:ident = $value:expr)* $(,)?) => {{
        $(let $name: &$crate::model::Text = &$value;)*
        $crate::model::Text { en: format!($en $(, $name = $name.en)*), zh: format!($zh $(, $name = $name.zh)*) }
    }};
}

fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// `1.20 ms`, from nanoseconds.
pub fn format_duration(ns: f64) -> String {
    let (scale, unit) = match ns.abs() {
        999.5e6.. => (1e9, "s"),
        999.5e3.. => (1e6, "ms"),
        _ => (1e3, "µs"),
    };
    format!("{} {unit}", three_digits(ns / scale))
}

/// `65.1 MB`, in powers of ten.
pub fn format_bytes(bytes: f64) -> String {
    match bytes.abs() {
        999.5e6.. => format!("{} GB", three_digits(bytes / 1e9)),
        999.5e3.. => format!("{} MB", three_digits(bytes / 1e6)),
        999.5.. => format!("{} kB", three_digits(bytes / 1e3)),
        _ => format!("{bytes:.0} B"),
    }
}

/// `24.0%`, from a ratio of 0 to 1.
pub fn format_percent(ratio: f64) -> String {
    format!("{:.1}%", ratio * 100.0)
}

/// `0–3, 8, 9`, from ascending ranks. A long list ends in an ellipsis.
pub fn format_ranks(ranks: &[u32]) -> String {
    const MAX_RUNS: usize = 8;
    let runs = ranks.chunk_by(|left, right| left.checked_add(1) == Some(*right)).map(|run| match run {
        [first, _, .., last] => format!("{first}–{last}"),
        short => short.iter().join(", "),
    });
    let listed = runs.clone().take(MAX_RUNS).join(", ");
    if runs.count() > MAX_RUNS { listed + ", …" } else { listed }
}

/// `rank 2` or `ranks 0–3`, from ascending ranks.
pub fn ranks_text(ranks: &[u32]) -> Text {
    let (list, plural) = (format_ranks(ranks), if ranks.len() == 1 { "" } else { "s" });
    text!("rank{plural} {list}", "Rank {list}")
}
