//! A read-only gluesql database over the model's columns.
