//! What the page can ask of its worker. A method under `#[apply(calls)]` is exported from the WebAssembly, and its
//! signature and types go into the page's TypeScript.

mod rows;
mod sessionless;
mod share;
mod timeline;
mod typescript;
mod views;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use typescript::typescript;

use crate::model::{Notice, Text};
use crate::session::{DetailError, OpenError, ScopeError, Session};
use crate::sql::QueryError;

/// Each file's calls.
const DECLARATIONS: &[fn(&mut typescript::Declarations)] =
    &[views::declare, rows::declare, timeline::declare, share::declare, sessionless::declare];

/// An opened job, with what the page's last requests left.
pub struct PageSession {
    pub(crate) session: Session,
    kept: rows::KeptAnswers,
}

impl From<Session> for PageSession {
    fn from(session: Session) -> PageSession {
        PageSession { session, kept: Default::default() }
    }
}

/// Answers the calls that need no job.
pub struct Sessionless;

type Answer<T> = Result<T, Failure>;

/// Why something could not be done, in words for the user.
#[derive(Debug, Serialize, TS)]
pub struct Failure {
    message: Text,
    /// From a failed opening: what was wrong with the files.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    notices: Option<Vec<Notice>>,
}

impl From<Text> for Failure {
    fn from(message: Text) -> Failure {
        Failure { message, notices: None }
    }
}

impl From<OpenError> for Failure {
    fn from(OpenError { message, notices, .. }: OpenError) -> Failure {
        Failure { message, notices: Some(notices) }
    }
}

impl From<DetailError> for Failure {
    fn from(DetailError(message): DetailError) -> Failure {
        message.into()
    }
}

impl From<ScopeError> for Failure {
    fn from(ScopeError(message): ScopeError) -> Failure {
        message.into()
    }
}

impl From<QueryError> for Failure {
    fn from(error: QueryError) -> Failure {
        error.text().into()
    }
}

#[derive(Serialize, Deserialize, TS)]
#[ts(type = "Uint8Array<ArrayBuffer>")]
pub struct Bytes(#[serde(with = "serde_bytes")] Vec<u8>);

/// One capture that can be given to a reader.
#[derive(Serialize, TS)]
pub struct CaptureSize {
    /// The bytes that each pass covers.
    pub preview: Option<u64>,
    pub whole: Option<u64>,
    pub paths: Vec<String>,
}

#[cfg(target_arch = "wasm32")]
use crate::wasm::cancel::{report_done, watch as watch_token};

#[cfg(not(target_arch = "wasm32"))]
fn report_done(_: f64) {}

/// Only a browser can revoke a token.
#[cfg(not(target_arch = "wasm32"))]
fn watch_token(_: &str) -> impl Fn() -> bool {
    || false
}

/// Keeps an `impl` block as it is, and adds its exports and a function `declare` for its signatures.
macro_rules! calls {
    (impl $owner:ident {$(
        $(#[doc = $doc:literal])*
        pub fn $name:ident(&$($receiver:ident)+ $(, $argument:ident: $type:ty)* $(,)?) -> Answer<$answer:ty> $body:block
    )+}) => {
        impl $owner {$(
            $(#[doc = $doc])*
            pub fn $name(&$($receiver)+ $(, $argument: $type)*) -> Answer<$answer> $body
        )+}

        pub(super) fn declare(declarations: &mut super::typescript::Declarations) {$(
            let arguments = [$(format!("{}: {}", stringify!($argument), declarations.name_of::<$type>())),*];
            declarations.add_call::<$answer>(stringify!($name), &arguments);
        )+}

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use wasm_bindgen::prelude::*;

            use $crate::wasm::{$owner, from_js, to_js};

            #[wasm_bindgen]
            impl $owner {$(
                pub fn $name(&mut self $(, $argument: JsValue)*) -> Result<JsValue, JsValue> {
                    to_js(&self.0.$name($(from_js($argument)?),*)?)
                }
            )+}
        };
    };
}
use calls;
