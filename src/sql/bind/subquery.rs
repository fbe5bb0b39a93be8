//! Subqueries in expressions. One that reads no outer column is answered here, once.

use std::rc::Rc;

use itertools::Itertools;
use sqlparser::ast;

use super::scope::Scope;
use super::{Binder, types};
use crate::model::{Cell, Kind};
use crate::sql::engine::many_rows_for_one;
use crate::sql::error::{Result, refusal};
use crate::sql::filter::Test;
use crate::sql::tree::{Aggregate, Expr, Op, Select, Subquery};

impl Binder<'_> {
    /// The subquery, and the outer columns that it reads.
    fn subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<(Select, Vec<Expr>)> {
        let first_own_source = self.next_source;
        let select = self.query(query, Some(scope))?;
        let is_outer = |expr: &&Expr| expr.as_column().is_some_and(|id| id.source < first_own_source);
        let outer = select
            .expressions()
            .flat_map(Expr::walk)
            .filter(is_outer)
            .unique_by(|it| it.as_column())
            .cloned()
            .collect();
        Ok((select, outer))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let (select, outer) = self.subquery(query, scope)?;
        let &Expr { kind, integers, .. } = only_output(&select)?;
        if !outer.is_empty() {
            return Ok(correlated(select, outer, false, kind)?.with_integers(integers));
        }
        let rows = self.engine.run(at_most(select, 2))?.rows;
        let value = rows.into_iter().flatten().at_most_one().map_err(|_| many_rows_for_one())?;
        Ok(Expr::new(Op::Constant(value.unwrap_or(Cell::Null)), Vec::new(), kind)?.with_integers(integers))
    }

    pub(super) fn exists(&mut self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let (mut select, outer) = self.subquery(query, scope)?;
        if !select.distinct {
            select.outputs.clear();
        }
        select.order.clear();
        if !outer.is_empty() {
            return correlated(select, outer, true, Some(Kind::Bool));
        }
        Ok(Expr::constant(Cell::Bool(!self.engine.run(at_most(select, 1))?.is_empty())))
    }

    pub(super) fn in_subquery(&mut self, value: Expr, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let (select, outer) = self.subquery(query, scope)?;
        if !outer.is_empty() {
            return Err(refusal!(
                "A subquery after IN cannot read outer columns. Write EXISTS (SELECT … WHERE …) or a JOIN.",
                "IN 后的子查询不能引用外层的列。请改用 EXISTS (SELECT … WHERE …) 或 JOIN。"
            ));
        }
        types::common_kind([&value, only_output(&select)?])?;
        let values = self.engine.run(select)?.rows.into_iter().flatten().collect();
        types::test(Test::one_of(values), value)
    }
}

fn at_most(select: Select, rows: usize) -> Select {
    Select { limit: Some(select.limit.map_or(rows, |limit| limit.min(rows))), ..select }
}

fn only_output(select: &Select) -> Result<&Expr> {
    match select.outputs.as_slice() {
        [output] => Ok(&output.expr),
        _ => Err(refusal!("This subquery must select one column.", "该子查询只能选择一列。")),
    }
}

fn correlated(select: Select, outer: Vec<Expr>, exists: bool, kind: Option<Kind>) -> Result<Expr> {
    let is_statistic = |expr: &Expr| matches!(expr.op, Op::Aggregate { function: Aggregate::Statistic(_), .. });
    let sorts_a_join = select.sources.len() > 1 && !select.order.is_empty() && select.grouping.is_none();
    let has_stage = select.has_window() || select.grouping.as_ref().is_some_and(|grouping| grouping.bare.is_some());
    // gluesql's OFFSET skips a failed row like any other.
    if has_stage || select.offset > 0 || select.distinct || sorts_a_join || select.expressions().any(is_statistic) {
        return Err(refusal!(
            "This subquery is too complex to read outer columns. Group it in a WITH table and JOIN that.",
            "该子查询过于复杂，不能引用外层的列。请先在 WITH 表中分组，再 JOIN。"
        ));
    }
    Expr::new(Op::Correlated(Subquery { select: Rc::new(select), exists }), outer, kind)
}
