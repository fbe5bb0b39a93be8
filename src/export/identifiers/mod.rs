//! Replaces IP and MAC addresses, host names, user names in paths and environment values in whatever is shared.

mod patterns;
mod tokens;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_content::{Deserializer, Value};

use super::{fields, texts};
use crate::model::Rank;
use tokens::{Kind, Tokens};

/// Names that tell nobody anything, but occur in operators' names and in findings. They are replaced only where they
/// are known to name a host or a user.
const COMMON_WORDS: [&str; 16] = [
    "ascend",
    "data",
    "default",
    "device",
    "group",
    "host",
    "link",
    "localhost",
    "model",
    "node",
    "npu",
    "rank",
    "stage",
    "step",
    "user",
    "worker",
];
/// Shorter names, and shorter numbers, would be found in shapes and counts.
const LEAST_NAME_LENGTH: usize = 3;
const LEAST_NUMBER_LENGTH: usize = 12;
/// Fields that hold npulens's own words, or a version that may look like an address.
const KEPT_FIELDS: [&str; 6] = ["rule", "variant", "explained_by", "kind", "role", "cann_version"];
/// Stands for any environment value but the empty one, which means unset.
const SET_VARIABLE: &str = "(set)";
const PATH_FIELDS: [&str; 4] = ["folder", "path", "file", "sources"];

/// The identifiers of one job. The same name gets the same stand-in in every bundle, link and release.
pub struct Identifiers {
    tokens: Tokens,
    /// Host and user names that were seen in their usual place, to be found in any other.
    names: AhoCorasick,
    kinds: Vec<Kind>,
}

impl Identifiers {
    /// Learns the names in `ranks` and in the `paths` of the files. With a secret `key`, no guess at a name can be
    /// tested against its stand-in; bundles that are to be opened together need the same key.
    pub fn learn<'a>(ranks: &'a [Rank], paths: impl Iterator<Item = &'a str>, key: &str) -> Identifiers {
        let mut names = BTreeMap::new();
        let texts = ranks.iter().flat_map(|rank| {
            let recorded = rank.meta.environment.values().chain([&rank.meta.folder]).map(String::as_str);
            recorded.chain(rank.strings.iter().map(|(_, text)| text))
        });
        let mut hosts: Vec<&str> = ranks.iter().filter_map(|rank| rank.meta.host.as_deref()).collect();
        for text in texts.chain(paths) {
            names.extend(patterns::users_at_home(text).map(|span| (&text[span], Kind::User)));
            hosts.extend(patterns::hosts_of_captures(text).map(|span| &text[span]));
        }
        let unqualified = |host: &'a str| host.split('.').next().unwrap_or(host);
        names.extend(hosts.into_iter().flat_map(|host| [host, unqualified(host)]).map(|host| (host, Kind::Host)));
        names.retain(|name, kind| is_distinctive(name) && !kind.is_token(name));
        Identifiers {
            tokens: Tokens::new(key),
            names: AhoCorasick::new(names.keys()).expect("the names fit an automaton"),
            kinds: names.into_values().collect(),
        }
    }

    /// Every symbol keeps its meaning, so the rank's detail needs no change.
    pub fn replace_in_rank(&mut self, mut rank: Rank) -> Rank {
        let strings = std::mem::take(&mut rank.strings);
        for value in rank.meta.environment.values_mut().filter(|value| !value.is_empty()) {
            SET_VARIABLE.clone_into(value);
        }
        Rank { strings: texts::rewritten(&strings, |_, text| self.replace("", text)), ..self.replace_in(&rank) }
    }

    /// A copy of `value` with identifiers replaced in every string of every field. The keys of maps stay.
    pub fn replace_in<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> T {
        let mut tree = fields::tree_of(value);
        fields::walk("", &mut tree, &mut |field, value| match value {
            Value::String(text) if field == "host" => *text = self.tokens.get(Kind::Host, text).into(),
            Value::String(text) if !KEPT_FIELDS.contains(&field) => {
                *text = self.replace(field, text).into_owned().into();
            }
            _ => {}
        });
        Deserializer::new(tree).deserialize().expect("only texts have changed")
    }

    fn replace<'t>(&mut self, field: &str, text: &'t str) -> Cow<'t, str> {
        let is_path = PATH_FIELDS.contains(&field) || text.contains(['/', '\\']);
        let named = self.names.find_overlapping_iter(text).map(|found| (found.range(), self.kinds[found.pattern()]));
        let named = named.filter(|(span, kind)| (is_path || *kind == Kind::Host) && patterns::stands_alone(text, span));
        let users = patterns::users_at_home(text).chain(patterns::users_on_shared_disks(text));
        // A group's name has no kind. Of spans that start together the longest wins, and then the first listed.
        let mut found: Vec<(Range<usize>, Option<Kind>)> = (patterns::group_names(text).map(|span| (span, None)))
            .chain(patterns::hosts_of_captures(text).map(|span| (span, Some(Kind::Host))))
            .chain(users.map(|span| (span, Some(Kind::User))))
            .chain(named.map(|(span, kind)| (span, Some(kind))))
            .chain(patterns::addresses(text).map(|span| (span, Some(Kind::Address))))
            .collect();
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let (mut replaced, mut done) = (String::new(), 0);
        for (span, kind) in found {
            if span.start >= done {
                replaced += &text[done..span.start];
                replaced += &match kind {
                    Some(kind) => self.tokens.get(kind, &text[span.clone()]),
                    None => self.tokens.group(&text[span.clone()]),
                };
            }
            done = done.max(span.end);
        }
        (replaced + &text[done..]).into()
    }
}

fn is_distinctive(name: &str) -> bool {
    let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
    name.len() >= if is_number { LEAST_NUMBER_LENGTH } else { LEAST_NAME_LENGTH } && !COMMON_WORDS.contains(&name)
}
