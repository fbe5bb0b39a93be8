//! A value in a URL fragment: `<version>.<base64url of zlib of the packed form>`. A link is untrusted.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::import::bundle::audit;
use crate::model::{self, Text};
use crate::text;

/// Raised only by a change that an older release would misread.
const VERSION: u32 = 1;
/// The most that a link may unpack to.
const MAX_BYTES: u64 = 1 << 20;

/// `None` for a value that is too large for any link.
pub fn encode(value: &impl Serialize) -> Option<String> {
    let packed = Some(model::encode(value)).filter(|packed| packed.len() as u64 <= MAX_BYTES)?;
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    let deflated = encoder.write_all(&packed).and_then(|()| encoder.finish()).expect("writing to memory succeeds");
    let mut data = URL_SAFE_NO_PAD.encode(&deflated);
    if data.ends_with(['-', '_']) {
        // Chat programs take that for punctuation and drop it. A byte after the stream's end is never read.
        data = URL_SAFE_NO_PAD.encode([deflated, vec![0]].concat());
    }
    Some(format!("{VERSION}.{data}"))
}

pub fn decode<T: DeserializeOwned>(link: &str) -> Result<T, Text> {
    let (version, data) = link.split_once('.').ok_or_else(damaged)?;
    let version: u32 = version.parse().map_err(|_| damaged())?;
    if version > VERSION {
        return Err(text!(
            "This link was made by a newer npulens (format {version}; this release reads up to {VERSION}). Reload \
             the page, or open the link on the sender's site.",
            "此链接由更新版本的 npulens 生成（格式版本 {version}，当前版本最高支持 {VERSION}）。请刷新页面，或在发送方的站点上打开。"
        ));
    }
    // Chat programs take the punctuation after a link, or the words of a sentence without spaces, for a part of it.
    let is_after = |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '-' | '_');
    let deflated = URL_SAFE_NO_PAD.decode(data.split(is_after).next().unwrap_or_default()).map_err(|_| damaged())?;
    let mut packed = Vec::new();
    ZlibDecoder::new(&deflated[..]).take(MAX_BYTES + 1).read_to_end(&mut packed).map_err(|_| damaged())?;
    if packed.len() as u64 > MAX_BYTES {
        return Err(text!(
            "This link unpacks to more than any that npulens makes, so it was not opened.",
            "此链接解压后的大小超过了 npulens 所生成链接的上限，因此未予打开。"
        ));
    }
    audit(&packed).and_then(|_| model::decode(&packed)).map_err(|_| damaged())
}

fn damaged() -> Text {
    text!(
        "This link is incomplete or damaged. Chat and mail programs sometimes cut long links: ask the sender to send \
         it again as plain text, or to send a bundle.",
        "此链接不完整或已损坏。聊天和邮件软件有时会截断长链接：请让发送方以纯文本重新发送，或改发数据包。"
    )
}
