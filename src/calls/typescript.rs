//! The calls and their types in TypeScript.

use std::collections::BTreeMap;

use itertools::Itertools;
use ts_rs::{Config, TS, TypeVisitor};

use super::{CaptureSize, DECLARATIONS, Failure};
use crate::import::Pass;

pub(super) struct Declarations {
    config: Config,
    /// By name.
    types: BTreeMap<String, String>,
    calls: Vec<String>,
}

impl Declarations {
    /// Also declares it, and all that it holds.
    pub fn name_of<T: TS + 'static + ?Sized>(&mut self) -> String {
        self.visit::<T>();
        T::name(&self.config)
    }

    pub fn add_call<Answer: TS + 'static>(&mut self, name: &str, arguments: &[String]) {
        let answer = self.name_of::<Answer>();
        self.calls.push(format!("  {name}({}): {answer};\n", arguments.join(", ")));
    }
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() {
            let (name, lines) = (T::ident(&self.config), T::decl(&self.config));
            let lines = lines.lines().map(str::trim_end).join("\n");
            let declaration = format!("{}export {lines}\n", T::docs().unwrap_or_default());
            if let Some(known) = self.types.insert(name.clone(), declaration.clone()) {
                return assert!(known == declaration, "two types are called {name}");
            }
            T::visit_dependencies(self);
        }
        T::visit_generics(self);
    }
}

/// An interface `Calls`, and every type that it names.
pub fn typescript() -> String {
    // An integer beyond 2^53 is refused on its way out.
    let config = Config::new().with_large_int("number");
    let mut all = Declarations { config, types: BTreeMap::new(), calls: Vec::new() };
    DECLARATIONS.iter().for_each(|declare| declare(&mut all));
    all.visit::<(CaptureSize, Failure, Pass)>();
    format!("export interface Calls {{\n{}}}\n\n{}", all.calls.concat(), all.types.values().join("\n"))
}
