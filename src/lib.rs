//! Reads Huawei Ascend NPU profiles and says where the step time goes, who is to blame and what to change.
//!
//! ```
//! use npulens::Session;
//! use npulens::files::{File, Tree};
//! use npulens::model::{Cell, Lang};
//!
//! let kernels = "\
//! Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)
//! 1,aclnnMatmul_MatMulV2,MatMulV2,AI_CORE,1000,6000
//! 1,aclnnIndexPutImpl_IndexPut,IndexPut,AI_CPU,7000,4000
//! ";
//! // `Tree::from_disk` takes folders, files and archives.
//! let tree = Tree::from_iter([File::in_memory("kernel_details.csv", kernels.as_bytes())]);
//! let session = Session::open(&tree)?;
//!
//! // Findings come costliest first, each with advice and a query for its evidence.
//! let finding = &session.report().findings[0];
//! assert_eq!(finding.rule, "ai-cpu");
//! println!("{}\n{}", finding.title.get(Lang::En), finding.advice.get(Lang::Zh));
//! assert!(!session.query(&finding.evidence)?.is_empty());
//!
//! let answer = session.query("SELECT SUM(dur_us) FROM kernels WHERE op_type = 'IndexPut'")?;
//! assert_eq!(answer.rows, [[Cell::Float(4000.0)]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Data flows one way: [`files`] → [`import`] → [`model`] → [`analysis`] → [`rules`]; [`sql`], [`timeline`] and
//! [`export`] read the result. [`Session`] is the one API over all of it, for the web page and the command line alike.
//! `docs/architecture.md` has the layers and the reasons for them.

pub mod analysis;
#[doc(hidden)]
pub mod calls;
pub mod export;
pub mod files;
pub mod import;
pub mod model;
pub mod paging;
pub mod rules;
pub mod session;
#[cfg(not(target_arch = "wasm32"))]
pub mod simulate;
pub mod sql;
pub mod timeline;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub use session::Session;
