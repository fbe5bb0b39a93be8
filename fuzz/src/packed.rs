//! Edits to MessagePack that keep it well formed, for bundles and links.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use npulens::session::share::{Linked, MAX_LINK_CHARACTERS};
use npulens::session::views::Summary;
use rmpv::Value;

use crate::Target;
use crate::captures::sessions;
use crate::edit::{Action, Edit};

const EXTREME_INTEGERS: &[i64] =
    &[0, 1, 2, -1, 1000, i32::MAX as i64, u32::MAX as i64, (1 << 53) - 1, -(1 << 61), (1 << 62) - 1, i64::MAX];
const EXTREME_FLOATS: &[f64] = &[0.0, -1.0, 1e-300, 1e300, f64::INFINITY, f64::NAN];

pub fn apply(edit: Edit, bytes: &mut Vec<u8>) {
    match rmpv::decode::read_value(&mut &bytes[..]) {
        Ok(mut root) if edit.action != Action::Overwrite => {
            let mut skipped = edit.position % count(&root);
            if let Some(value) = nth(&mut root, &mut skipped) {
                change(edit, value);
            }
            bytes.clear();
            rmpv::encode::write_value(bytes, &root).expect("writing to memory succeeds");
        }
        _ => edit.apply_to_bytes(bytes),
    }
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Map(fields) => fields.iter().map(|(_, field)| count(field)).sum(),
        _ => 0,
    }
}

fn nth<'a>(value: &'a mut Value, skipped: &mut usize) -> Option<&'a mut Value> {
    if *skipped == 0 {
        return Some(value);
    }
    *skipped -= 1;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| nth(item, skipped)),
        Value::Map(fields) => fields.iter_mut().find_map(|(_, field)| nth(field, skipped)),
        _ => None,
    }
}

fn change(edit: Edit, value: &mut Value) {
    let pick = usize::from(edit.value);
    match value {
        _ if edit.action == Action::Missing => *value = Value::Nil,
        Value::Array(items) => change_list(edit, items),
        Value::Map(fields) => change_list(edit, fields),
        Value::Binary(column) => change_column(edit, column),
        Value::Boolean(flag) => *flag = !*flag,
        Value::F64(number) => *number = EXTREME_FLOATS[pick % EXTREME_FLOATS.len()],
        Value::String(text) => {
            let mut bytes = text.as_bytes().to_vec();
            edit.apply_to_bytes(&mut bytes);
            *value = String::from_utf8_lossy(&bytes).into();
        }
        _ => *value = EXTREME_INTEGERS[pick % EXTREME_INTEGERS.len()].into(),
    }
}

fn change_list<T: Clone>(edit: Edit, items: &mut Vec<T>) {
    let Some(at) = edit.source.checked_rem(items.len()) else { return };
    match edit.action {
        Action::Empty | Action::Cut => items.clear(),
        Action::Doubled | Action::Twin | Action::Repeat => items.push(items[at].clone()),
        Action::Token | Action::Word => items.swap(0, at),
        _ => _ = items.remove(at),
    }
}

/// A column is variable-length integers: bytes with the top bit make one larger, and leave their number as it is.
fn change_column(edit: Edit, column: &mut Vec<u8>) {
    let Some(at) = edit.source.checked_rem(column.len()) else { return };
    match edit.action {
        Action::Word | Action::Number => _ = column.splice(at..at, vec![edit.value | 0x80; 1 + edit.position % 8]),
        Action::Flip | Action::Token => column[at] ^= edit.value & 0x7f,
        _ => Edit { position: at, ..edit }.apply_to_bytes(column),
    }
}

pub struct Links {
    /// Each link's version, and what it unpacks to.
    links: Vec<(String, Vec<u8>)>,
}

impl Links {
    pub fn new() -> Links {
        let unpack = |link: String| {
            let (version, data) = link.split_once('.').unwrap();
            let deflated = URL_SAFE_NO_PAD.decode(data).unwrap();
            (version.to_owned(), miniz_oxide::inflate::decompress_to_vec_zlib(&deflated).unwrap())
        };
        let links = sessions().into_iter().flat_map(|job| [MAX_LINK_CHARACTERS, 2_000].map(|room| job.link(room)));
        Links { links: links.map(unpack).collect() }
    }
}

impl Target for Links {
    fn run(&self, choice: u8, edits: &[Edit]) {
        let (version, mut packed) = self.links[usize::from(choice) % self.links.len()].clone();
        let (of_text, of_content): (Vec<Edit>, _) = edits.iter().partition(|edit| edit.action == Action::Insert);
        of_content.into_iter().for_each(|edit| apply(edit, &mut packed));
        let stored = miniz_oxide::deflate::compress_to_vec_zlib(&packed, 0);
        let mut link = format!("{version}.{}", URL_SAFE_NO_PAD.encode(stored)).into_bytes();
        of_text.into_iter().for_each(|edit| edit.apply_to_bytes(&mut link));
        if let Ok(linked) = Linked::open(&String::from_utf8_lossy(&link)) {
            serde_json::to_vec(&Summary::new(linked.overview, linked.report, 0)).unwrap();
        }
    }
}
