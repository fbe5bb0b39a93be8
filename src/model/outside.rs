//! What the programs that receive the model's values would make of them.

/// JavaScript's numbers hold integers exactly up to this.
pub const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Whether a spreadsheet might run a cell with this text. An apostrophe in front keeps it text.
pub fn is_formula(text: &str) -> bool {
    let is_padding = |character: char| character.is_whitespace() && !FORMULA_STARTS.contains(&character);
    text.trim_start_matches(is_padding).starts_with(FORMULA_STARTS)
}
