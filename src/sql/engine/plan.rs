//! Writes a typed query as a gluesql plan: sources, joins, filter and projection.

use std::collections::BTreeSet;
use std::sync::Arc;

use gluesql::core::ast::BinaryOperator;
use gluesql::core::data::Value;
use gluesql::core::plan::*;
use itertools::Itertools;

use super::expr::{all, binary, column_name};
use super::pushdown::{Placed, place};
use super::scan::{Scan, Top};
use super::store::{Store, project};
use crate::sql::error::Result;
use crate::sql::relation::Relation;
use crate::sql::tree::{ColumnId, Expr, Origin, Select, Source, Subquery};

/// Rows of one source or of several.
pub(super) enum Joined {
    Source(SourcePlan),
    Inner(Box<InnerJoinPlan>),
    Left(Box<LeftOuterJoinPlan>),
}

/// gluesql has a type of its own for the input of each stage.
macro_rules! joined_as {
    ($($input:ident),+) => {$(
        impl From<Joined> for $input {
            fn from(rows: Joined) -> Self {
                match rows {
                    Joined::Source(source) => $input::Source(source),
                    Joined::Inner(join) => $input::InnerJoin(join),
                    Joined::Left(join) => $input::LeftOuterJoin(join),
                }
            }
        }
    )+};
}
joined_as!(NestedLoopJoinInputPlan, HashJoinInputPlan, FilterInputPlan, AggregationInputPlan, ProjectInputPlan);

pub(super) fn filtered(rows: Joined, conditions: Vec<ExprPlan>) -> FilterPlan {
    FilterPlan { input: rows.into(), expr: all(conditions) }
}

fn count(rows: usize) -> ExprPlan {
    // gluesql wants a number that fits `usize` on every target.
    ExprPlan::Value(Value::I64(rows.min(u32::MAX as usize) as i64))
}

impl Store<'_> {
    /// The first `rows` rows of `computed`, unsorted.
    pub(super) fn outermost(&mut self, select: &Select, computed: &[Expr], rows: usize) -> Result<QueryPlan> {
        let input = LimitInputPlan::Project(self.projection(select, computed, false)?);
        Ok(QueryPlan::Limit(LimitPlan { input, count: count(rows) }))
    }

    pub(super) fn correlated(&mut self, Subquery { select, exists }: &Subquery) -> Result<ExprPlan> {
        let outputs = select.outputs.iter().map(|output| output.expr.clone()).collect_vec();
        let input = self.projection(select, &outputs, true)?;
        let mut exprs = Vec::new();
        for (key, direction) in &select.order {
            let is_null = ExprPlan::IsNull(Box::new(self.value(key)?));
            exprs.push(OrderByExprPlan { expr: is_null, asc: Some(!direction.nulls_first) });
            exprs.push(OrderByExprPlan { expr: self.key(key)?, asc: Some(!direction.descending) });
        }
        let sorted = OffsetInputPlan::SelectOrderBy(SelectOrderByPlan { input, exprs });
        let input = LimitInputPlan::Offset(OffsetPlan { input: sorted, count: count(select.offset) });
        let subquery =
            Box::new(QueryPlan::Limit(LimitPlan { input, count: count(select.limit.unwrap_or(usize::MAX)) }));
        Ok(if *exists { ExprPlan::Exists { subquery, negated: false } } else { ExprPlan::Subquery(subquery) })
    }

    /// A plan is `repeated` if it runs once for each outer row.
    fn projection(&mut self, select: &Select, computed: &[Expr], repeated: bool) -> Result<ProjectPlan> {
        let (placed, filter) = place(select);
        let tested = placed.iter().flat_map(|placed| &placed.conditions).chain(&filter);
        let grouped = select.grouping.iter().flat_map(|grouping| grouping.keys.iter().chain(&grouping.aggregates));
        let sorted = select.order.iter().map(|(key, _)| key);
        let read = tested.chain(grouped.map(|(_, expr)| expr)).chain(computed).chain(sorted);
        let needed: BTreeSet<ColumnId> = read.flat_map(Expr::columns).collect();

        let mut top = if filter.is_empty() { top(select) } else { None };
        let (mut rows, mut most_rows) = (None, None);
        for (source, placed) in select.sources.iter().zip(&placed) {
            let columns = needed.iter().filter(|id| id.source == source.id).collect_vec();
            let mut scan = self.scan(source, columns.iter().map(|id| id.column).collect(), placed)?;
            (scan.top, scan.held) = (top.take(), rows.is_some());
            most_rows = scan.relation.count(self.engine.database).filter(|_| rows.is_none());
            if repeated || (rows.is_some() && placed.keys.is_empty()) {
                scan = scan.kept(self.engine)?;
            }
            let table = self.table(scan, columns.into_iter().copied().map(column_name).collect());
            rows = Some(match rows {
                Some(earlier) => self.join(earlier, table, source.left_join, placed)?,
                None => Joined::Source(table),
            });
        }
        let rows = rows.unwrap_or_else(|| Joined::Source(self.one_row()));
        let conditions = self.conditions(&filter)?;
        let input = match &select.grouping {
            Some(grouping) => self.grouped(rows, conditions, grouping, most_rows)?,
            None if conditions.is_empty() => rows.into(),
            None => ProjectInputPlan::Filter(filtered(rows, conditions)),
        };
        Ok(project(input, self.values(computed)?.into_iter().map(|value| (String::new(), value))))
    }

    /// A derived table is answered here, once, without the columns that nobody reads.
    fn scan(&mut self, source: &Source, columns: Vec<usize>, placed: &Placed) -> Result<Scan> {
        let scan = |relation, columns, tests| Ok(Scan { relation, columns, tests, top: None, held: false });
        let mut derived = match &source.origin {
            Origin::Stored(relation) => return scan(relation.clone(), columns, placed.tests.clone()),
            Origin::Derived(select) => Select::clone(select),
        };
        let is_read =
            |column: &usize| columns.contains(column) || placed.tests.iter().any(|test| test.column == *column);
        let kept = (0..derived.outputs.len()).filter(|column| derived.distinct || is_read(column)).collect_vec();
        derived.outputs = kept.iter().map(|&column| derived.outputs[column].clone()).collect();
        let moved = |column: usize| kept.partition_point(|&earlier| earlier < column);
        let mut tests = placed.tests.clone();
        tests.iter_mut().for_each(|test| test.column = moved(test.column));
        scan(Relation::Rows(Arc::new(self.engine.run(derived)?)), columns.into_iter().map(moved).collect(), tests)
    }

    fn join(&mut self, earlier: Joined, right: SourcePlan, left_join: bool, placed: &Placed) -> Result<Joined> {
        let input = if placed.keys.is_empty() {
            JoinConditionInputPlan::NestedLoop(NestedLoopJoinPlan { input: earlier.into(), right })
        } else {
            let input_key = self.hash_key(placed.keys.iter().map(|(earlier, _)| earlier))?;
            let right_key = self.hash_key(placed.keys.iter().map(|(_, own)| own))?;
            JoinConditionInputPlan::Hash(HashJoinPlan {
                input: earlier.into(),
                right,
                input_key,
                right_key,
                right_filter: None,
            })
        };
        // The matches of a hash join come from no scan, so they are counted here.
        let engine = self.engine;
        let mut conditions = vec![self.check(move || engine.tick().map(|()| true))];
        conditions.extend(self.conditions(&placed.conditions)?);
        let join = JoinConditionPlan { input, expr: all(conditions) };
        Ok(if left_join {
            Joined::Left(Box::new(LeftOuterJoinPlan { input: LeftOuterJoinInputPlan::Condition(join) }))
        } else {
            Joined::Inner(Box::new(InnerJoinPlan { input: InnerJoinInputPlan::Condition(join) }))
        })
    }

    /// gluesql hashes one key, so several become one text. The join's conditions weed out chance matches.
    fn hash_key<'e>(&mut self, keys: impl Iterator<Item = &'e Expr>) -> Result<ExprPlan> {
        const MOST_KEYS: usize = 8;
        let parts: Vec<_> = keys.take(MOST_KEYS).map(|key| self.key(key)).try_collect()?;
        let concatenate = |left, right| binary(left, BinaryOperator::StringConcat, right);
        let separated =
            |left, right| concatenate(concatenate(left, ExprPlan::Value(Value::Str(",".to_owned()))), right);
        Ok(parts.into_iter().reduce(separated).unwrap_or(ExprPlan::Value(Value::Null)))
    }
}

/// The cut that the scan can make if the query only takes the first rows of one source by its columns.
fn top(select: &Select) -> Option<Top> {
    let ([source], None, [_, ..]) = (select.sources.as_slice(), &select.grouping, select.order.as_slice()) else {
        return None;
    };
    let column = |key: &Expr| key.as_column().filter(|id| id.source == source.id).map(|id| id.column);
    let keys = select.order.iter().map(|(key, direction)| Some((column(key)?, *direction))).collect::<Option<_>>()?;
    Some(Top { keys, count: select.rows_needed()? })
}
