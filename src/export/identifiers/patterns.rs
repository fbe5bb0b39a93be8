//! Finds identifiers by their shape or their place in a path.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// What might be a MAC, an IPv4 or an IPv6 address. C++ names such as `c10d::add` must not pass for the last.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?:[[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}",
        r"|[0-9]{1,3}(?:\.[0-9]{1,3}){3}",
        r"|[23fF][[:xdigit:]]{3}:[[:xdigit:]]{0,4}:[[:xdigit:]:]*[[:xdigit:]]",
    ))
});

/// What follows the address in the name of an HCCL group: `%<interface>_<port>_<number>_<time>`.
static GROUP_TAIL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:(?:%[[:word:].-]+?)?_[0-9]+_[0-9]+_[0-9]{10,}|%[[:word:].-]+)"));

/// The framework profilers name a capture `<host>_<process>_<time>_ascend_pt`.
static CAPTURE_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([[:alnum:]][[:word:].-]*?)_[0-9]+_[0-9]{14,}_ascend_(?:pt|ms)"));

/// Users often put the rank where the host would be.
static RANK_NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)^rank[_-]?[0-9]+$"));

static HOME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?:^|[/\\[:space:]])(?:home[0-9]*|[Uu]sers)[/\\]+([^/\\[:space:]:;,'"()]+)"#));

/// The top folders of shared disks, below which people keep a folder each; and the superuser's home.
static SHARED_DISK: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r#"(?:^|[[:space:]:;,='"(])/(?:(root)/|"#,
        r"(?:data|disk|gpfs|lustre|mnt|nfs|public|scratch|share|ssd|u|work|workspace)[0-9]*/([^/[:space:]]+)/)",
    ))
});

/// Whether no letter or digit touches `span`.
pub(super) fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    let is_part = |neighbour: char| neighbour.is_ascii_alphanumeric();
    !text[..span.start].ends_with(is_part) && !text[span.end..].starts_with(is_part)
}

/// IP and MAC addresses. One counts also behind letters, as in `node10.0.0.1`.
pub(super) fn addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_address = |found: &regex::Match| {
        let candidate = found.as_str();
        let is_mac = candidate.len() == "00:00:00:00:00:00".len() && candidate.as_bytes()[2].is_ascii_punctuation();
        candidate.parse::<Ipv4Addr>().is_ok()
            || (stands_alone(text, &found.range()) && (is_mac || candidate.parse::<Ipv6Addr>().is_ok()))
    };
    ADDRESS.find_iter(text).filter(is_address).map(|found| found.range())
}

/// The names of HCCL groups that start with an address.
pub(super) fn group_names(text: &str) -> impl Iterator<Item = Range<usize>> {
    addresses(text).filter_map(|span| Some(span.start..span.end + GROUP_TAIL.find(&text[span.end..])?.end()))
}

pub(super) fn hosts_of_captures(text: &str) -> impl Iterator<Item = Range<usize>> {
    captured(&CAPTURE_FOLDER, text).filter(|span| !RANK_NAME.is_match(&text[span.clone()]))
}

pub(super) fn users_at_home(text: &str) -> impl Iterator<Item = Range<usize>> {
    captured(&HOME, text)
}

pub(super) fn users_on_shared_disks(text: &str) -> impl Iterator<Item = Range<usize>> {
    captured(&SHARED_DISK, text).filter(|span| !matches!(&text[span.clone()], "home" | "users"))
}

/// Of each match, the one group that took part.
fn captured(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    // Most texts do not match, and that is found without allocating.
    let matches = pattern.is_match(text).then(|| pattern.captures_iter(text)).into_iter().flatten();
    matches.filter_map(|groups| groups.iter().skip(1).flatten().next().map(|group| group.range()))
}
