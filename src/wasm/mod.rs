//! The session as the page's worker sees it.
