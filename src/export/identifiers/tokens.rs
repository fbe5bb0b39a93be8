//! The stand-ins for identifiers.
//!
//! Bundles that are packed apart share no secret unless the user gives one, so a token must follow from the name
//! alone. Each takes many rounds of SHA-256, which makes trying a list of names slow; with a key it is impossible.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

const ROUNDS: usize = 1 << 15;
/// Separates these hashes from all others. Changing it would split hosts across bundles of different releases.
const DOMAIN: &str = "npulens identifier 1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Host,
    User,
    Address,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Kind::Host => "host-",
            Kind::User => "user-",
            Kind::Address => "addr-",
        }
    }

    /// Hosts must not collide. The others are short on purpose: many names fit each token.
    fn digits(self) -> usize {
        if self == Kind::Host { 10 } else { 3 }
    }

    /// Past this many tokens, further names of the kind all get one stand-in, so that a flood of them is no hang.
    fn most_tokens(self) -> usize {
        if self == Kind::Host { 16_384 } else { 256 }
    }

    /// Whether `name` is a token already, as in a bundle that is shared on.
    pub fn is_token(self, name: &str) -> bool {
        let is_digits = |rest: &str| rest.len() == self.digits() && rest.bytes().all(|byte| byte.is_ascii_hexdigit());
        name.strip_prefix(self.prefix()).is_some_and(is_digits)
    }
}

pub(super) struct Tokens {
    key: String,
    made: FxHashMap<Kind, FxHashMap<String, String>>,
}

impl Tokens {
    pub fn new(key: &str) -> Tokens {
        Tokens { key: key.to_owned(), made: FxHashMap::default() }
    }

    pub fn get(&mut self, kind: Kind, name: &str) -> String {
        if kind.is_token(name) {
            return name.to_owned();
        }
        let made = self.made.entry(kind).or_default();
        if !made.contains_key(name) && made.len() >= kind.most_tokens() {
            return format!("{}{}", kind.prefix(), "0".repeat(kind.digits()));
        }
        let make = || {
            let first = Sha256::digest([DOMAIN, &self.key, name].join("\0"));
            let last = (0..ROUNDS).fold(first, |digest, _| Sha256::digest(digest));
            format!("{}{}", kind.prefix(), &format!("{last:x}")[..kind.digits()])
        };
        made.entry(name.to_owned()).or_insert_with(make).clone()
    }

    /// A group's name goes whole. Its id is a hash of that name, and with the port and the time of creation left in,
    /// one could try addresses against the id. The time, in microseconds, also makes a quick hash enough here.
    pub fn group(&self, name: &str) -> String {
        const DIGITS: usize = 8;
        let digest = Sha256::digest([DOMAIN, &self.key, name].join("\0"));
        format!("group-{}", &format!("{digest:x}")[..DIGITS])
    }
}
