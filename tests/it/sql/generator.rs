//! Random queries over the fixture. Each has one right answer: whatever is limited is first ordered completely.

use fastrand::Rng;
use itertools::Itertools;

use super::grammar::Type::*;
use super::grammar::*;

type Column = (String, Type);

pub struct Query {
    pub sql: String,
    pub ordered: bool,
}

pub struct Generator {
    rng: Rng,
    names: usize,
    /// How many more subqueries the current query may have.
    subqueries: usize,
    named: Vec<(String, Vec<Column>)>,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { rng: Rng::with_seed(seed), names: 0, subqueries: 0, named: Vec::new() }
    }

    pub fn query(&mut self) -> Query {
        (self.names, self.subqueries, self.named) = (0, 2, Vec::new());
        let mut sql = String::new();
        if self.one_in(6) {
            let (name, (select, columns)) = (self.name("w"), self.table_query());
            sql = format!("WITH {name} AS ({select}) ");
            self.named.push((name, columns));
        }
        let types = self.types();
        sql += &self.select(&types, &[]).0;
        if self.one_in(8) {
            sql += &format!(
                " {} {}",
                self.pick(&["UNION", "UNION ALL", "EXCEPT", "INTERSECT"]),
                self.select(&types, &[]).0
            );
        }
        let ordered = self.rng.bool();
        if ordered {
            sql += &self.order(types.len());
        }
        Query { sql, ordered }
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn types(&mut self) -> Vec<Type> {
        (0..self.rng.usize(1..4)).map(|_| self.pick(&[Int, Int, Float, Float, Text, Bool, Time])).collect()
    }

    fn order(&mut self, width: usize) -> String {
        let mut positions = (1..=width).collect_vec();
        self.rng.shuffle(&mut positions);
        let keys = positions.iter().map(|position| format!("{position}{}", self.pick(&DIRECTIONS))).join(", ");
        format!(" ORDER BY {keys}{}", self.pick(&["", "", " LIMIT 5", " LIMIT 3 OFFSET 2", " LIMIT 1"]))
    }

    fn table_query(&mut self) -> (String, Vec<Column>) {
        let types = self.types();
        let (sql, columns) = self.select(&types, &[]);
        (if self.one_in(3) { sql + &self.order(types.len()) } else { sql }, columns)
    }

    fn may_nest(&mut self, one_in: u32) -> bool {
        let nests = self.subqueries > 0 && self.one_in(one_in);
        self.subqueries -= usize::from(nests);
        nests
    }

    fn table(&mut self) -> (String, Vec<Column>) {
        let (table, columns) = if !self.named.is_empty() && self.rng.bool() {
            self.named[0].clone()
        } else if self.may_nest(6) {
            let (select, columns) = self.table_query();
            (format!("({select})"), columns)
        } else {
            let usual = self.pick(&[("kernels", KERNELS), ("collectives", COLLECTIVES)]);
            let (name, columns) = if self.one_in(20) { ("tasks", TASKS) } else { usual };
            (name.to_owned(), columns.iter().map(|&(name, kind)| (name.to_owned(), kind)).collect())
        };
        let alias = self.name("t");
        (
            format!("{table} {alias}"),
            columns.into_iter().map(|(name, kind)| (format!("{alias}.{name}"), kind)).collect(),
        )
    }

    /// A condition that ties one list of columns to another.
    fn link(&mut self, left: &[Column], right: &[Column]) -> String {
        let mut conditions = Vec::new();
        for _ in 0..self.rng.usize(1..3) {
            let (column, kind) = self.pick(right);
            let depth = self.rng.usize(..2);
            conditions.push(format!("{} = {column}", self.expr(kind, depth, left)));
        }
        if self.one_in(3) {
            conditions.truncate(self.rng.usize(..2));
            conditions.push(self.expr(Bool, 1, &[left, right].concat()));
        }
        conditions.join(" AND ")
    }

    /// `FROM … WHERE …`, and the columns that it brings.
    fn rows(&mut self, outer: &[Column]) -> (String, Vec<Column>) {
        let (mut sql, mut columns) = self.table();
        let mut conditions = Vec::new();
        for _ in 0..self.pick(&[0, 0, 0, 0, 1, 1, 2]).min(if outer.is_empty() { 2 } else { 1 }) {
            let (table, joined) = self.table();
            let link = self.link(&columns, &joined);
            match self.pick(&["JOIN", "LEFT JOIN", "LEFT JOIN", ","]) {
                "," => {
                    sql += &format!(", {table}");
                    conditions.push(link);
                }
                join => sql += &format!(" {join} {table} ON {link}"),
            }
            columns.extend(joined);
        }
        if !outer.is_empty() {
            conditions.push(self.link(outer, &columns));
        }
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 1, 2]) {
            let depth = self.rng.usize(1..3);
            conditions.push(self.expr(Bool, depth, &columns));
        }
        let filter = if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
        (format!("FROM {sql}{filter}"), columns)
    }

    fn select(&mut self, types: &[Type], outer: &[Column]) -> (String, Vec<Column>) {
        let (mut rest, mut columns) = self.rows(outer);
        let names = types.iter().map(|&kind| (self.name("c"), kind)).collect_vec();
        let (mut fixed, mut identity) = (Vec::new(), identity(&columns));
        if outer.is_empty() && !identity.is_empty() && self.one_in(8) {
            return self.beside_extreme(&names, &rest, &columns);
        }
        if self.one_in(3) {
            let key_types = &types[..self.rng.usize(..types.len()).min(2)];
            let keys = key_types.iter().map(|&kind| (self.key(kind, &columns), kind)).collect_vec();
            let aggregates = (0..4).map(|_| self.pick(AGGREGATES)).collect_vec();
            let aggregates = aggregates.into_iter().map(|(form, kind)| (self.fill(form, kind, 1, &columns), kind));
            columns = aggregates.collect_vec().into_iter().chain(keys.clone()).collect();
            fixed = keys.into_iter().map(|(key, _)| key).collect();
            identity = fixed.clone();
            let spellings = fixed.iter().zip(&names).zip(1..);
            let group_by =
                spellings.map(|((key, (alias, _)), at)| self.pick(&[key, alias, &at.to_string()]).clone()).join(", ");
            if fixed.is_empty() {
                let value = self.expr(types[0], 1, &columns);
                fixed.push(format!("CASE WHEN COUNT(*) >= 0 THEN {value} END"));
            } else {
                rest += &format!(" GROUP BY {group_by}");
            }
            if self.one_in(3) {
                rest += &format!(" HAVING {}", self.expr(Bool, 1, &[&columns[..], &names].concat()));
            }
        }
        for &kind in &types[fixed.len()..] {
            let depth = self.rng.usize(..4);
            let is_window = outer.is_empty() && self.one_in(3);
            fixed.push(if is_window {
                self.window(kind, &columns, &identity)
            } else {
                self.expr(kind, depth, &columns)
            });
        }
        let outputs = fixed.iter().zip(&names).map(|(value, (name, _))| format!("{value} AS {name}")).join(", ");
        (format!("SELECT {}{outputs} {rest}", if self.one_in(6) { "DISTINCT " } else { "" }), names)
    }

    /// Bare columns beside the one extreme, which no two rows of a group share.
    fn beside_extreme(&mut self, names: &[Column], rest: &str, columns: &[Column]) -> (String, Vec<Column>) {
        let [rank, start] = &identity(columns)[..] else { unreachable!() };
        let value = self.leaf(Int, columns);
        let extreme =
            format!("{}(COALESCE({value}, 0) * 100000 + {start} % 10000 * 4 + {rank})", self.pick(&["MIN", "MAX"]));
        let kind = self.pick(&[Int, Text, Bool]);
        let group_by = if self.one_in(4) { String::new() } else { format!(" GROUP BY {}", self.key(kind, columns)) };
        let mut outputs = names.iter().map(|(_, kind)| self.expr(*kind, 1, columns)).collect_vec();
        outputs[0] = format!("CASE WHEN {extreme} IS NOT NULL THEN {} END", outputs[0]);
        let outputs = outputs.iter().zip(names).map(|(value, (name, _))| format!("{value} AS {name}")).join(", ");
        (format!("SELECT {outputs} {rest}{group_by}"), names.to_vec())
    }

    /// A window function, alone or within an expression. `identity` tells all rows apart, unless it is empty.
    fn window(&mut self, kind: Type, columns: &[Column], identity: &[String]) -> String {
        let mut keys = |most: usize, directions: &[&str]| {
            let key = |_| {
                let kind = self.pick(&[Int, Int, Float, Text, Bool]);
                self.key(kind, columns) + self.pick(directions)
            };
            (0..most).map(key).collect_vec()
        };
        let (mut partition, mut order) = (keys(2, &[""]), keys(2, &DIRECTIONS));
        partition.truncate(self.rng.usize(..3));
        order.truncate(self.rng.usize(..3));
        let of_kind = |forms: &[(&'static str, Type)]| {
            forms.iter().filter(|form| form.1 == kind && !form.0.contains("DISTINCT")).map(|form| form.0).collect_vec()
        };
        let (mut forms, mut frames) = ([of_kind(AGGREGATES), of_kind(RANKINGS)].concat(), PEER_FRAMES);
        if !identity.is_empty() && !self.one_in(3) {
            order.extend_from_slice(identity);
            forms.extend(BY_POSITION.iter().chain(NUMBERINGS.iter().filter(|_| kind == Int)));
            frames = ROW_FRAMES;
        } else if self.one_in(3) {
            let kind = self.pick(&[Int, Float]);
            let cast = if kind == Int { "INTEGER" } else { "REAL" };
            order = vec![format!("CAST({} AS {cast}){}", self.key(kind, columns), self.pick(&DIRECTIONS))];
            frames = DISTANCE_FRAMES;
        }
        let clause = |name: &str, keys: &[String]| {
            if keys.is_empty() { String::new() } else { format!(" {name} BY {}", keys.join(", ")) }
        };
        let (form, frame) = (self.pick(&forms), self.pick(frames));
        let call = self.fill(form, kind, 1, columns);
        let call = format!("{call} OVER ({}{}{frame})", clause("PARTITION", &partition), clause("ORDER", &order));
        if self.one_in(3) { format!("COALESCE({call}, {})", self.expr(kind, 1, columns)) } else { call }
    }

    /// A bare number would be taken for a position.
    fn key(&mut self, kind: Type, columns: &[Column]) -> String {
        let depth = self.rng.usize(..2);
        let key = self.expr(kind, depth, columns);
        if key.contains(|letter: char| letter.is_alphabetic() && letter != 'e') {
            key
        } else {
            format!("COALESCE({key}, NULL)")
        }
    }

    fn expr(&mut self, kind: Type, depth: usize, columns: &[Column]) -> String {
        if depth == 0 {
            return self.leaf(kind, columns);
        }
        if self.may_nest(12) {
            return self.subquery(kind, columns);
        }
        let forms = match kind {
            _ if self.one_in(6) => ANY_FORMS,
            Int => INT_FORMS,
            Float => FLOAT_FORMS,
            Text => TEXT_FORMS,
            Bool => BOOL_FORMS,
            Time => TIME_FORMS,
        };
        let form = self.pick(forms);
        self.fill(form, kind, depth - 1, columns)
    }

    fn fill(&mut self, form: &str, own: Type, depth: usize, columns: &[Column]) -> String {
        let pieces = form.split(['{', '}']).enumerate().map(|(index, piece)| {
            let kind = match piece {
                _ if index % 2 == 0 => return piece.to_owned(),
                "<" => return self.pick(&["=", "<>", "<", "<=", ">", ">="]).to_owned(),
                "I" => Int,
                "F" => Float,
                "T" => Text,
                "B" => Bool,
                "E" => Time,
                "N" => self.pick(&[Int, Float]),
                _ => own,
            };
            let depth = self.rng.usize(..=depth);
            self.expr(kind, depth, columns)
        });
        pieces.collect()
    }

    fn leaf(&mut self, kind: Type, columns: &[Column]) -> String {
        let fitting = columns.iter().filter(|(_, other)| *other == kind).collect_vec();
        if !fitting.is_empty() && !self.one_in(3) {
            return self.pick(&fitting).0.clone();
        }
        let literals: &[&str] = match kind {
            _ if self.one_in(10) => &["NULL"],
            Int => &["0", "1", "2", "3", "-1", "-3", "7"],
            Float => &["0.0", "0.5", "1.5", "2.0", "-0.25", "1e1", "0.125"],
            Text => &["'Add'", "'a'", "''", "'%'", "'mul'", "'乘'", "'42'", "'_a%'"],
            Bool => &["TRUE", "FALSE"],
            Time => &["1767225600000000201", "1767225600000000512"],
        };
        self.pick(literals).to_owned()
    }

    fn subquery(&mut self, kind: Type, columns: &[Column]) -> String {
        let plain =
            columns.iter().filter(|(name, _)| name.starts_with('t') && !name.contains(' ')).cloned().collect_vec();
        let outer = if self.rng.bool() { &plain[..] } else { &[] };
        if kind != Bool {
            let direction = self.pick(&["", " DESC", " NULLS LAST"]);
            return format!("({} ORDER BY 1{direction} LIMIT 1)", self.select(&[kind], outer).0);
        }
        let (negation, kind) = (self.pick(&["", "NOT "]), self.pick(&[Int, Float, Text]));
        if self.rng.bool() {
            return format!("({negation}EXISTS ({}))", self.select(&[kind], outer).0);
        }
        format!("({} {negation}IN ({}))", self.leaf(kind, columns), self.select(&[kind], &[]).0)
    }
}

/// What tells the rows of a single stored table apart; nothing for joins and derived tables.
fn identity(columns: &[Column]) -> Vec<String> {
    let is_one_table = columns.iter().map(|(name, _)| name.split('.').next()).all_equal();
    let keys =
        columns.iter().map(|(name, _)| name).filter(|name| name.ends_with(".rank") || name.ends_with(".start_ns"));
    Some(keys.cloned().collect_vec()).filter(|keys| is_one_table && keys.len() == 2).unwrap_or_default()
}
