//! From text to one syntax tree that is shallow enough to walk recursively.

use std::any::TypeId;
use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, Query, Visit, Visitor};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithLocation, Tokenizer};

use super::error::{QueryError, Result, overflow, refusal, unsupported};
use super::limits::{MAX_CHAINED, MAX_DEPTH, MAX_PARENTHESES, MAX_QUERY_BYTES, MAX_SELECTS, MAX_WORDS, too_complex};

const WRITES: [Keyword; 8] = [
    Keyword::INSERT,
    Keyword::UPDATE,
    Keyword::DELETE,
    Keyword::CREATE,
    Keyword::DROP,
    Keyword::ALTER,
    Keyword::TRUNCATE,
    Keyword::REPLACE,
];
/// The parser recurses on these without counting.
const SELF_NESTING: [Keyword; 3] = [Keyword::INTERVAL, Keyword::ARRAY, Keyword::STRUCT];

/// The parser lacks this operator. It becomes a custom one of this name, or with `NOT ` before it.
pub(super) const GLOB: &str = "GLOB";

/// The generic dialect with SQLite's `GLOB`, `FILTER (WHERE …)` and `LIMIT offset, count`.
#[derive(Debug)]
struct Analyst;

impl Dialect for Analyst {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_limit_comma(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<std::result::Result<u8, ParserError>> {
        is_glob_next(parser).then(|| Ok(self.prec_value(Precedence::Like)))
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<std::result::Result<Expr, ParserError>> {
        is_glob_next(parser).then(|| {
            let name = if parser.parse_keyword(Keyword::NOT) { format!("NOT {GLOB}") } else { GLOB.to_owned() };
            parser.next_token();
            let right = Box::new(parser.parse_subexpr(precedence)?);
            // Copying is recursive, and the depth of the whole query is checked only once it is parsed.
            if left.visit(&mut Depth(0)).is_break() {
                return Err(ParserError::RecursionLimitExceeded);
            }
            Ok(Expr::BinaryOp { left: Box::new(left.clone()), op: BinaryOperator::Custom(name), right })
        })
    }
}

fn is_glob_next(parser: &Parser) -> bool {
    let is = |token: &Token, name: &str| matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(name));
    let [first, second] = parser.peek_tokens();
    is(&first, GLOB) || (is(&first, "NOT") && is(&second, GLOB))
}

pub(super) fn parse(sql: &str) -> Result<Box<Query>> {
    if sql.len() > MAX_QUERY_BYTES {
        return Err(too_complex());
    }
    let mut tokens = Tokenizer::new(&Analyst, sql).tokenize_with_location().map_err(|error| misread(error.into()))?;
    check_tokens(&tokens)?;
    tokens.iter_mut().try_for_each(|token| keep_float(&mut token.token))?;
    let mut parser = Parser::new(&Analyst).with_recursion_limit(MAX_DEPTH).with_tokens_with_locations(tokens);
    match parser.peek_token().token {
        Token::Word(word) if WRITES.contains(&word.keyword) => return Err(read_only()),
        Token::EOF => return Err(refusal!("The query is empty. Write a SELECT.", "查询为空。请输入 SELECT 语句。")),
        _ => {}
    }
    let query = parser.parse_query().map_err(misread)?;
    let ended = std::iter::from_fn(|| parser.consume_token(&Token::SemiColon).then_some(())).count() > 0;
    match parser.peek_token() {
        next if next.token == Token::EOF => {}
        _ if ended => return Err(refusal!("Run one query at a time.", "一次只能执行一条查询。")),
        next => return parser.expected("the end of the query", next).map_err(misread),
    }
    if query.visit(&mut Depth(0)).is_break() {
        return Err(too_complex());
    }
    Ok(query)
}

pub(super) fn read_only() -> QueryError {
    refusal!("The tables are read-only. Write a SELECT.", "数据表是只读的。请使用 SELECT。")
}

fn misread(error: ParserError) -> QueryError {
    match error {
        ParserError::RecursionLimitExceeded => too_complex(),
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
            refusal!("Syntax error. {cause}", "语法错误。{cause}")
        }
    }
}

fn check_tokens(tokens: &[TokenWithLocation]) -> Result<()> {
    let (mut words, mut selects, mut open) = (0, 0, 0usize);
    for (index, TokenWithLocation { token, .. }) in tokens.iter().enumerate() {
        match token {
            // The parser would read `1_000` or `5ms` as a number with an alias.
            Token::Number(digits, _) => {
                if let Some(Token::Word(suffix)) = tokens.get(index + 1).map(|next| &next.token) {
                    return Err(unsupported(format!("{digits}{suffix}")));
                }
            }
            Token::Whitespace(_) | Token::Comma | Token::SingleQuotedString(_) => {}
            Token::LParen | Token::LBracket | Token::LBrace => open += 1,
            Token::RParen => open = open.saturating_sub(1),
            Token::Word(word) if SELF_NESTING.contains(&word.keyword) => open += 1,
            Token::Word(word) if word.keyword == Keyword::SELECT => selects += 1,
            _ => words += 1,
        }
        if words > MAX_WORDS || selects > MAX_SELECTS || open > MAX_PARENTHESES {
            return Err(too_complex());
        }
    }
    Ok(())
}

/// The parser keeps only a number's value and decimals, so `1e3` and `1.` get a decimal to stay floats.
fn keep_float(token: &mut Token) -> Result<()> {
    if let Token::Number(digits, _) = token
        && digits.parse::<u64>().is_err()
    {
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(overflow)?;
        *digits = if value.fract() == 0.0 { format!("{value:.1}") } else { value.to_string() };
    }
    Ok(())
}

struct Depth(usize);

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_CHAINED { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}
