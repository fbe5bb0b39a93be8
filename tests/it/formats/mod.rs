//! Every form in which a profile arrives.

mod agreement;
mod archives;
mod cluster;
mod damage;
mod databases;
mod folders;
mod samples;
mod tables;
mod text;
mod traces;
