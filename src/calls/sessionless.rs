//! The calls that need no open job.

use macro_rules_attribute::apply;

use super::{Answer, Sessionless, calls};
use crate::model::Lang;
use crate::session::share::Linked;
use crate::session::views::Summary;
use crate::sql::{self, Example};

#[apply(calls)]
impl Sessionless {
    pub fn open_link(&self, link: String) -> Answer<Summary> {
        let Linked { overview, report, .. } = Linked::open(&link)?;
        Ok(Summary::new(overview, report, 0))
    }

    pub fn link_markdown(&self, link: String, lang: Lang) -> Answer<String> {
        Ok(Linked::open(&link)?.markdown(lang))
    }

    pub fn examples(&self) -> Answer<Vec<Example>> {
        Ok(sql::examples())
    }
}
