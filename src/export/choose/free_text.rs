//! Names of scripts, functions, operators and marks must stay. They lose the names that the job is known to have (its
//! users, hosts and groups), the folders of paths, and addresses.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::{Captures, Regex};

use super::stand_ins::StandIns;
use crate::import::profiler_file_name;

const USER: &str = "user";
/// Accounts and machines are called so, but these words tell nobody anything and fill every profile.
const COMMON_WORDS: &str = "admin ascend backward cache cann code compute cuda data dataset datasets default device \
    file files forward group host infer inference input layer link linear localhost main master matmul model models module node npu \
    optimizer output profile profiler python rank root run server stage step tensor test torch train trainer training user \
    weight weights work worker workspace world";
/// The beginnings of names that the frameworks and CANN give.
const LIBRARY_NAMES: [&str; 9] =
    ["aten::", "c10d::", "npu::", "autograd::", "torch::", "acl", "hcom_", "<built-in", "ProfilerStep#"];
/// A shorter name could be an operator's (`max`, `bias`), so it counts only as a whole word, spelled alike, outside
/// the libraries.
const MIN_DISTINCT_LENGTH: usize = 5;
/// A shorter number could be a shape or a count.
const MIN_NUMBER_LENGTH: usize = 8;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static HOME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?:^|[/\\[:space:]])(?:home[0-9]*|[Uu]sers)[/\\]+([^/\\[:space:]:;,'"()]+)"#));

/// An absolute path, in three parts: what precedes it, its folders and its last name.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(^|[[:space:]"'=:(,;\[<@#])((?:[A-Za-z]:|~|\.\.?)?[/\\][^[:space:]"',;()\[\]<>]*[/\\])([^/\\[:space:]"',;()\[\]<>]*)"#,
    )
});
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"\.[a-z][a-z0-9]{0,10}(?::[0-9]+)*$"));
/// The nodes of ONNX graphs look like paths too, but begin with none of these.
static DISK: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?:[^/]|//|/(?:home|[Uu]sers|root|mnt|data|disk|tmp|opt|usr|var|srv|cache|nfs|sfs|efs|gpfs|lustre|public|",
        r"scratch|share|shared|ssd|work|workspace)[0-9]*/)",
    ))
});

/// What might be a MAC, an IPv4 or an IPv6 address (C++ names such as `c10d::add` must not pass for one), with what
/// follows it in the name of an HCCL group; or a stand-in of the first release, which followed from its name.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"((?:[[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}",
        r"|[0-9]{1,3}(?:\.[0-9]{1,3}){3}",
        r"|[23fF][[:xdigit:]]{3}:[[:xdigit:]]{0,4}:[[:xdigit:]:]*[[:xdigit:]]",
        r"|addr-[0-9a-f]{3})",
        r"((?:%[[:word:].-]+?)?_[0-9]+_[0-9]+_[0-9]{10,}|%[[:word:].-]+)?",
    ))
});

/// The users whose home folders `text` shows.
pub(super) fn users_at_home(text: &str) -> impl Iterator<Item = &str> {
    // Most texts do not match, and that is found without allocating.
    let matches = HOME.is_match(text).then(|| HOME.captures_iter(text)).into_iter().flatten();
    matches.filter_map(|groups| Some(groups.get(1)?.as_str()))
}

pub(super) fn without_folders(text: &str) -> Cow<'_, str> {
    PATH.replace_all(text, |groups: &Captures| {
        let (whole, [before, folders, name]) = groups.extract();
        match (FILE_NAME.is_match(name), DISK.is_match(folders)) {
            (true, _) => format!("{before}{name}"),
            (false, true) => format!("{before}…"),
            (false, false) => whole.to_owned(),
        }
    })
}

pub(super) fn without_addresses<'t>(text: &'t str, stand_ins: &mut StandIns) -> Cow<'t, str> {
    ADDRESS.replace_all(text, |groups: &Captures| {
        let found = groups.get(1).expect("the address always takes part");
        let address = found.as_str();
        let is_mac = address.len() == "00:00:00:00:00:00".len() && address.as_bytes()[2].is_ascii_punctuation();
        // An IPv4 address counts also behind letters, as in `node10.0.0.1`.
        let is_address = address.parse::<Ipv4Addr>().is_ok()
            || address.starts_with("addr-")
            || (is_word(text, &found.range()) && (is_mac || address.parse::<Ipv6Addr>().is_ok()));
        match (is_address, groups.get(2)) {
            (false, _) => groups[0].to_owned(),
            (true, Some(_)) => stand_ins.group_name(&groups[0]),
            (true, None) => stand_ins.address(address),
        }
    })
}

/// Whether `span` begins and ends a word: `alice` in `train_alice2` and `AliceNet`, not in `malice`.
fn is_word(text: &str, span: &Range<usize>) -> bool {
    let is_border = |at: usize| match (text[..at].chars().next_back(), text[at..].chars().next()) {
        (Some(left), Some(right)) if left.is_ascii_digit() => !right.is_ascii_digit(),
        (Some(left), Some(right)) if left.is_ascii_alphabetic() && right.is_ascii_alphabetic() => {
            left.is_ascii_lowercase() && right.is_ascii_uppercase()
        }
        _ => true,
    };
    is_border(span.start) && is_border(span.end)
}

fn is_telling(name: &str) -> bool {
    let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
    name.len() >= if is_number { MIN_NUMBER_LENGTH } else { 2 }
        && !COMMON_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

/// The names of the job's folders and files that are not the profiler's. A message that holds one does not leave.
pub(super) struct PrivatePaths(AhoCorasick);

impl PrivatePaths {
    pub fn new(paths: &[&str]) -> PrivatePaths {
        let names: BTreeSet<&str> = paths.iter().flat_map(|path| path.split('/')).collect();
        let private =
            names.into_iter().filter(|name| name.len() > 2 && is_telling(name) && profiler_file_name(name).is_none());
        PrivatePaths(AhoCorasick::new(private).expect("the names fit"))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.find_overlapping_iter(text).any(|found| is_word(text, &found.range()))
    }
}

/// The job's users, hosts and groups, each with its stand-in.
pub(super) struct PrivateNames {
    finder: AhoCorasick,
    names: Vec<(String, String)>,
}

impl PrivateNames {
    pub fn new(users: &BTreeSet<&str>, others: impl Iterator<Item = (String, String)>) -> PrivateNames {
        let users = users.iter().map(|&user| (user.to_owned(), USER.to_owned()));
        let names: Vec<(String, String)> = others.chain(users).filter(|(name, _)| is_telling(name)).collect();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).ascii_case_insensitive(true);
        PrivateNames { finder: builder.build(names.iter().map(|(name, _)| name)).expect("the names fit"), names }
    }

    /// In the name of the user's own file, where a name counts even inside a word.
    pub fn in_script<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace(text, |span, _| span.len() >= MIN_DISTINCT_LENGTH - 1 || is_word(text, span))
    }

    pub fn in_library<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace(text, |span, _| span.len() >= MIN_DISTINCT_LENGTH && is_word(text, span))
    }

    pub fn in_name<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if LIBRARY_NAMES.iter().any(|start| text.starts_with(start)) {
            return self.in_library(text);
        }
        self.replace(text, |span, is_alike| (is_alike || span.len() >= MIN_DISTINCT_LENGTH) && is_word(text, span))
    }

    /// `counts` hears where a name was found, and whether in its own spelling.
    fn replace<'t>(&self, text: &'t str, counts: impl Fn(&Range<usize>, bool) -> bool) -> Cow<'t, str> {
        let (mut replaced, mut done) = (String::new(), 0);
        for found in self.finder.find_iter(text) {
            let (name, stand_in) = &self.names[found.pattern()];
            if counts(&found.range(), text[found.range()] == *name) {
                replaced.extend([&text[done..found.start()], stand_in]);
                done = found.end();
            }
        }
        if done == 0 { text.into() } else { (replaced + &text[done..]).into() }
    }
}
