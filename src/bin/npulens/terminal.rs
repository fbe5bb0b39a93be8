//! Keeps text from a profile from steering the terminal.

use npulens::model::is_steering;

/// `text` on one line, with steering characters spelled out.
pub fn plain(text: &str) -> String {
    text.chars().map(|c| if is_steering(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// As [`plain`], but line breaks stay.
pub fn plain_lines(text: &str) -> String {
    text.split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

/// The same JSON value with all steering characters escaped; a JSON writer escapes only those below the space.
pub fn plain_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character > ' ' && is_steering(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
