//! The tables, expressions and windows from which random queries are made.

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Int,
    Float,
    Text,
    Bool,
    /// An epoch-sized integer.
    Time,
}
use Type::*;

pub const KERNELS: &[(&str, Type)] = &[
    ("rank", Int),
    ("step", Int),
    ("stream", Int),
    ("blocks", Int),
    ("dur_us", Float),
    ("aiv_time_us", Float),
    ("name", Text),
    ("op_type", Text),
    ("hf32", Bool),
    ("start_ns", Time),
];
pub const COLLECTIVES: &[(&str, Type)] = &[
    ("rank", Int),
    ("step", Int),
    ("elements", Int),
    ("dur_us", Float),
    ("sdma_mb", Float),
    ("name", Text),
    ("group_id", Text),
    ("relay", Bool),
    ("start_ns", Time),
];
/// This table is empty.
pub const TASKS: &[(&str, Type)] = &[("rank", Int), ("dur_us", Float), ("name", Text)];

/// In a form, `I`, `F`, `T`, `B` and `E` in braces are expressions of a type, `{N}` is any number, and `{<}` compares.
pub const INT_FORMS: &[&str] = &[
    "({I} + {I})",
    "({I} - {I} * {I})",
    "({I} / {I})",
    "({I} % {I})",
    "(- {I})",
    "({B} + {I})",
    "ABS({I})",
    "SIGN({N})",
    "LENGTH({T})",
    "INSTR({T}, {T})",
    "CAST({N} AS INTEGER)",
    "CAST({T} AS INT)",
    "MAX({I}, {I}, {I})",
    "({E} - {E})",
    "({E} % 7)",
    "NULLIF({I}, {N})",
];
pub const FLOAT_FORMS: &[&str] = &[
    "({N} + {F})",
    "({F} - {N})",
    "({I} * {F})",
    "({N} / {F})",
    "({F} / {I})",
    "(- {F})",
    "ROUND({N})",
    "ROUND({F}, 1)",
    "ROUND({F} / 3.0, 2)",
    "ABS({F})",
    "CAST({N} AS REAL)",
    "CAST({T} AS REAL)",
    "COALESCE({F}, 0)",
    "COALESCE({F}, {I})",
    "MIN({F}, {N})",
    "IIF({B}, {I}, {F})",
    "({B} * {F})",
];
pub const TEXT_FORMS: &[&str] = &[
    "({T} || {T})",
    "({T} || {I})",
    "LOWER({T})",
    "UPPER({T})",
    "SUBSTR({T}, {I})",
    "SUBSTR({T}, {I}, {I})",
    "TRIM({T})",
    "RTRIM({T}, {T})",
    "REPLACE({T}, {T}, {T})",
    "CAST({I} AS TEXT)",
    "CAST(ROUND({F}, 2) AS TEXT)",
    "CONCAT({T}, {B})",
    "NULLIF({T}, {T})",
    "MIN({T}, {T})",
    "PRINTF('%d:%5d|%-4d|%+03d', {N}, {I}, {B}, {I})",
    "PRINTF('%.1f%% %8.3f %f %,.0f', {N}, {F}, {F}, {F})",
    "FORMAT('%g %.2e %.3G', {F}, {N}, {F})",
    "PRINTF('%s [%6s] %,d %x', {T}, {I}, {E}, {I})",
];
pub const BOOL_FORMS: &[&str] = &[
    "({N} {<} {N})",
    "({I} {<} {I})",
    "({T} {<} {T})",
    "({E} {<} {E})",
    "({E} {<} {E} + {F})",
    "({B} {<} {B})",
    "({B} = 1)",
    "({B} AND {B})",
    "({B} OR {B})",
    "({B} OR {B} AND NOT {B})",
    "(NOT {B})",
    "(NOT {N})",
    "({N} IS NULL)",
    "({T} IS NOT NULL)",
    "({B} IS NOT TRUE)",
    "({N} IS NOT DISTINCT FROM {N})",
    "({N} BETWEEN {N} AND {N})",
    "({N} NOT BETWEEN {N} AND {N})",
    "({N} IN (0, 1, 2.5))",
    "({I} NOT IN (1, {N}))",
    "({T} IN ('Add', {T}))",
    "({T} LIKE '%mul%')",
    "({T} NOT LIKE '_d%')",
    "({T} LIKE {T})",
    "({I} LIKE '%1')",
    "({T} GLOB '*[Mm]ul*')",
    "({T} NOT GLOB '[^a-z]?d*')",
    "({T} GLOB {T})",
    "({I} + {I} {<} {F} * 2)",
];
pub const TIME_FORMS: &[&str] = &["({E} + {I})", "MAX({E}, {E})"];
/// `{S}` is of the form's own type.
pub const ANY_FORMS: &[&str] = &[
    "COALESCE({S}, {S})",
    "IFNULL({S}, {S})",
    "CASE WHEN {B} THEN {S} END",
    "CASE {N} WHEN {N} THEN {S} ELSE {S} END",
    "CASE WHEN {B} THEN {S} WHEN {B} THEN {S} ELSE {S} END",
];
/// Floats are summed as multiples of 1/8, so that the order of the rows cannot change a later comparison.
pub const AGGREGATES: &[(&str, Type)] = &[
    ("COUNT(*)", Int),
    ("COUNT({N})", Int),
    ("COUNT(DISTINCT {T})", Int),
    ("COUNT(DISTINCT {F})", Int),
    ("SUM({I})", Int),
    ("SUM(DISTINCT {I})", Int),
    ("SUM({B})", Int),
    ("COUNT(*) FILTER (WHERE {B})", Int),
    ("MIN({I})", Int),
    ("SUM(ROUND({F} * 8) / 8)", Float),
    ("AVG(ROUND({F} * 8) / 8)", Float),
    ("AVG({I})", Float),
    ("TOTAL({I})", Float),
    ("MAX({F})", Float),
    ("MIN({T})", Text),
    ("MAX({T})", Text),
    ("MAX({B})", Bool),
    ("MIN({E})", Time),
];

/// These give the same whatever the order of a row's peers.
pub const RANKINGS: &[(&str, Type)] =
    &[("RANK()", Int), ("DENSE_RANK()", Int), ("PERCENT_RANK()", Float), ("CUME_DIST()", Float)];
/// These need a complete order.
pub const BY_POSITION: &[&str] = &[
    "LAG({S})",
    "LEAD({S})",
    "LAG({S}, 2, {S})",
    "LEAD({S}, 0)",
    "FIRST_VALUE({S})",
    "LAST_VALUE({S})",
    "NTH_VALUE({S}, 2)",
];
pub const NUMBERINGS: &[&str] = &["ROW_NUMBER()", "NTILE(2)", "NTILE(7)"];
pub const PEER_FRAMES: &[&str] = &[
    "",
    "",
    " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
];
pub const DISTANCE_FRAMES: &[&str] =
    &[" RANGE 1 PRECEDING", " RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING", " RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING"];
pub const ROW_FRAMES: &[&str] = &[
    "",
    " ROWS UNBOUNDED PRECEDING",
    " ROWS 2 PRECEDING",
    " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
    " ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING",
    " ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
    " ROWS BETWEEN CURRENT ROW AND 0 FOLLOWING",
];
pub const DIRECTIONS: [&str; 4] = ["", " DESC", " ASC NULLS LAST", " DESC NULLS FIRST"];
