//! A group's role is free text, such as `dp_cp` or `TENSOR_MODEL_PARALLEL_GROUP`. The frameworks' words for it stay.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Rank;

const WORDS: &str = "amax attention attn axis cross context data decode default draft dynamic edp embd embed embedding \
    embeddings encoder eplb expert experts flash flashcomm2 flatten fsdp fsdp2 global gloo group hccl head hierarchical \
    hsdp inner inter intra layer lmhead local mesh model modulo moe2 nccl node optimizer outer parallel partial \
    pipeline position prefill recv replica replicate ring send sequence shard shared stage tensor ulysses undefined \
    window with world zero zero1 zero2 zero3";
/// Up to this, a word is an abbreviation such as `tp` or `mc2`.
const MAX_ABBREVIATION_LENGTH: usize = 3;
const OTHER: &str = "role";

/// The other words of a job's roles, numbered as they first occur.
pub(super) struct Roles(BTreeMap<String, String>);

fn words(role: &str) -> impl Iterator<Item = &str> {
    role.split(is_separator)
}

fn is_separator(character: char) -> bool {
    matches!(character, '_' | '-' | ' ' | ':')
}

impl Roles {
    pub fn new(ranks: &[Rank], users: &BTreeSet<&str>) -> Roles {
        let mut others = BTreeMap::new();
        let roles = ranks.iter().flat_map(|rank| &rank.groups).filter_map(|group| group.role.as_deref());
        for role in roles {
            // Numbers in a row could be an address.
            let has_one_number = words(role).filter(|word| word.parse::<u32>().is_ok()).count() <= 1;
            for word in words(role) {
                let is_short = word.len() <= MAX_ABBREVIATION_LENGTH && !users.contains(word);
                let is_known = is_short && (has_one_number || word.parse::<u32>().is_err())
                    || WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
                if !is_known && !others.contains_key(word) {
                    others.insert(word.to_owned(), format!("{OTHER}{}", others.len() + 1));
                }
            }
        }
        Roles(others)
    }

    pub fn of(&self, role: &str) -> String {
        let chosen = role.split_inclusive(is_separator).map(|part| {
            let word = part.trim_end_matches(is_separator);
            self.0.get(word).map_or(word, String::as_str).to_owned() + &part[word.len()..]
        });
        chosen.collect()
    }
}
