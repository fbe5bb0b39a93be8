//! Puts into words what happened while the tree of files was built.

use crate::files::{Cause, File, MAX_FILES, MAX_NESTING, Problem, Tree};
use crate::import::{Log, damage};
use crate::model::{Notice, format_bytes};
use crate::text;

pub fn account_for(tree: &Tree, log: &mut Log) {
    for archive in tree.archives() {
        log.read(archive, text!("An archive; its files are listed on their own.", "压缩包，其中的文件单独列出。"));
    }
    for Problem { file, cause } in tree.problems() {
        log.damaged(file, notice(file, cause));
    }
}

fn notice(file: &File, cause: &Cause) -> Notice {
    let name = file.name();
    let unreadable = |why| damage::wrong_content(file, why);
    let over_limit = |why| {
        Notice::new(
            "over-limit",
            text!(
                "{name} was refused: {why} Unpack it yourself if you trust it.",
                "已拒绝 {name}：{why}如果信任该文件，请自行解压。",
                why = why
            ),
        )
    };
    match cause {
        Cause::Unreadable(error) => damage::unreadable(file, error),
        Cause::CutOff => damage::truncated(file, file.size),
        Cause::NotAnArchive if file.size == 0 => damage::empty(file),
        Cause::NotAnArchive => {
            unreadable(text!("it is not the archive that its name says.", "它不是文件名所示的压缩包。"))
        }
        Cause::NoDirectory => {
            let message = text!(
                "{name} is cut off or damaged: the list of files at the end of the zip is missing. Copy it again.",
                "{name} 被截断或已损坏：zip 末尾的文件目录缺失。请重新拷贝。"
            );
            Notice::new("truncated-file", message)
        }
        Cause::Encrypted => unreadable(text!("it has a password. Unpack it first.", "它设有密码，请先解压。")),
        Cause::OtherCompression => unreadable(text!(
            "its compression is not supported. Unpack it first, or pack it as .tar.gz or an ordinary .zip.",
            "不支持它的压缩方式。请先解压，或改用 .tar.gz 或普通 .zip 打包。"
        )),
        Cause::TooDeep => {
            over_limit(text!("it nests archives more than {MAX_NESTING} deep.", "压缩包嵌套超过 {MAX_NESTING} 层。"))
        }
        Cause::TooManyFiles => {
            over_limit(text!("it brings the files to more than {MAX_FILES}.", "文件总数超过 {MAX_FILES} 个。"))
        }
        Cause::TooLarge(limit) => {
            let limit = format_bytes(*limit as f64);
            over_limit(text!(
                "it unpacks to more than {limit}, the limit for its size.",
                "解压后超过 {limit}，即该大小的压缩包的上限。"
            ))
        }
    }
}
