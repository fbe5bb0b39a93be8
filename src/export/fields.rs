//! Any value of the model as a tree, so that fields which are added later are visited too.

use serde::Serialize;
use serde_content::{Data, Serializer, Value};

pub(super) fn tree_of(value: &impl Serialize) -> Value<'static> {
    Serializer::new().serialize(value).expect("the model's types serialise")
}

/// Shows `visit` each value in `value` with the name of the nearest field around it. The keys of maps are passed over.
pub(super) fn walk(field: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    visit(field, value);
    match value {
        Value::Seq(items) | Value::Tuple(items) => items.iter_mut().for_each(|item| walk(field, item, visit)),
        Value::Map(entries) => entries.iter_mut().for_each(|(_, item)| walk(field, item, visit)),
        Value::Option(Some(item)) => walk(field, item, visit),
        Value::Struct(item) => walk_data(field, &mut item.data, visit),
        Value::Enum(item) => walk_data(field, &mut item.data, visit),
        _ => {}
    }
}

fn walk_data(field: &str, data: &mut Data, visit: &mut impl FnMut(&str, &mut Value)) {
    match data {
        Data::Unit => {}
        Data::NewType { value } => walk(field, value, visit),
        Data::Tuple { values } => values.iter_mut().for_each(|value| walk(field, value, visit)),
        Data::Struct { fields } => fields.iter_mut().for_each(|(name, value)| walk(name, value, visit)),
    }
}
