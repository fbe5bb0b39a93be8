//! Walks JSON text without building values.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::{Fields, Scalar};

pub type Parsed<T = ()> = Result<T, JiterError>;

pub struct Cursor<'a> {
    text: &'a str,
    parser: Jiter<'a>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Cursor { text, parser: Jiter::new(text.as_bytes()).with_allow_inf_nan() }
    }

    /// The text that has been passed.
    pub fn passed(&self) -> &'a str {
        &self.text[..self.parser.current_index()]
    }

    pub fn peek(&mut self) -> Parsed<Peek> {
        self.parser.peek()
    }

    /// Passes the next value, of any kind. `null` is absent; Python's `NaN` and `Infinity` are empty.
    #[inline(always)]
    pub fn scalar(&mut self) -> Parsed<Scalar<'a>> {
        let (peek, start) = (self.parser.peek()?, self.parser.current_index());
        match peek {
            Peek::String => _ = self.parser.known_bytes()?,
            Peek::Null => return self.parser.known_null().map(|()| Scalar::default()),
            _ if peek.is_num() => {
                if self.parser.known_number_bytes(peek)?.last().is_some_and(u8::is_ascii_alphabetic) {
                    return Ok(Scalar("\"\""));
                }
            }
            _ => self.skip()?,
        }
        Ok(Scalar(&self.text[start..self.parser.current_index()]))
    }

    /// Passes a value of any depth. The parser's own way recurses, and so has a limit.
    fn skip(&mut self) -> Parsed {
        let mut open = Vec::new();
        loop {
            let peek = self.parser.peek()?;
            let mut has_next = match peek {
                Peek::Array => self.parser.known_array()?.is_some(),
                Peek::Object => self.parser.next_object_bytes()?.is_some(),
                _ => self.parser.known_skip(peek).map(|()| false)?,
            };
            open.extend(has_next.then_some(peek));
            while !has_next {
                has_next = match open.last() {
                    None => return Ok(()),
                    Some(&Peek::Array) => self.parser.array_step()?.is_some(),
                    Some(_) => self.parser.next_key_bytes()?.is_some(),
                };
                if !has_next {
                    open.pop();
                }
            }
        }
    }

    /// Passes an object. `pass_value` is given each key as written, and must pass its value.
    #[inline(always)]
    pub fn object(&mut self, mut pass_value: impl FnMut(&mut Self, &'a [u8]) -> Parsed) -> Parsed {
        let text = self.text.as_bytes();
        // The parser lends a key only until its next call, though the key lies in the text.
        let in_text = |key: &[u8]| &text[key.as_ptr().addr() - text.as_ptr().addr()..][..key.len()];
        let mut next = self.parser.next_object_bytes()?.map(in_text);
        while let Some(key) = next {
            pass_value(self, key)?;
            next = self.parser.next_key_bytes()?.map(in_text);
        }
        Ok(())
    }

    /// Passes a list. `pass_item` must pass one item.
    pub fn list(&mut self, mut pass_item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let mut next = self.parser.next_array()?;
        while next.is_some() {
            pass_item(self)?;
            next = self.parser.array_step()?;
        }
        Ok(())
    }

    /// Passes `null`, if that comes next.
    pub fn null(&mut self) -> Parsed<bool> {
        let is_null = self.peek()? == Peek::Null;
        if is_null { self.parser.known_null().map(|()| true) } else { Ok(false) }
    }

    /// Passes the value of `key`, and keeps it if `fields` want it.
    #[inline(always)]
    pub fn field(&mut self, key: &[u8], fields: &mut impl Fields<'a>) -> Parsed {
        let value = self.scalar()?;
        if let Some(field) = fields.field(key) {
            *field = value;
        }
        Ok(())
    }

    /// Fails unless only blanks are left.
    pub fn finish(&mut self) -> Parsed {
        self.parser.finish()
    }
}

/// Whether the text ended in the middle of a value.
pub fn is_cut_off(error: &JiterError) -> bool {
    use JsonErrorType::{EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue};
    matches!(
        error.error_type,
        JiterErrorType::JsonError(
            EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue
        )
    )
}

/// Python writes a byte that is no UTF-8, as in a file's name, as `\udc80`. If `error` is about such an escape in the
/// text after `start`, this makes it a replacement character and returns true.
pub fn mend_lone_surrogate(text: &mut String, start: usize, error: &JiterError) -> bool {
    const REPLACEMENT: &str = "\\ufffd";
    let end = start + error.index + 1;
    let escape = end.saturating_sub(REPLACEMENT.len())..end;
    let is_lone = error.error_type == JiterErrorType::JsonError(JsonErrorType::LoneLeadingSurrogateInHexEscape)
        && text.get(escape.clone()).is_some_and(|escape| escape[..4].eq_ignore_ascii_case("\\udc"));
    if is_lone {
        text.replace_range(escape, REPLACEMENT);
    }
    is_lone
}
