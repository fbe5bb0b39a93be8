//! What the name of an Ascend kernel says where the capture records no type.

const MEMSET: &str = "MemSet";

/// The operator's type within a kernel's name.
///
/// `aclnnMuls_MulAiCore_Mul` is a `Mul`, `trans_TransData_6` a `TransData`, `Conv2D3` a `Conv2D` and
/// `Default/net/Mul-op12` a `Mul`. Any other name, such as a Triton function's, is its own type.
pub fn type_in_name(name: &str) -> &str {
    let last = name.rsplit('/').next().unwrap_or(name);
    if last.ends_with("_MemSet") || last.starts_with("atomic_memset") {
        return MEMSET;
    }
    if let Some((op_type, _)) = last.split_once("-op") {
        return op_type;
    }
    if last.starts_with("aclnn") || last.starts_with("trans_") {
        return last.rsplit('_').find(|word| word.starts_with(char::is_alphabetic)).unwrap_or(last);
    }
    match last.split_once('_') {
        Some((op_type, rest)) if is_build_suffix(rest) && op_type.starts_with(char::is_uppercase) => op_type,
        None if last.starts_with(char::is_uppercase) => without_serial_number(last),
        _ => last,
    }
}

/// Whether the launcher in a name like `aclnnCast_CastAiCpu_Cast` is that of the AI CPU. `…AiCore` tells nothing,
/// since it stands for cube and vector cores alike.
pub fn names_ai_cpu(name: &str) -> bool {
    name.contains("aclnn") && name.split('_').any(|word| word.ends_with("AiCpu") || word.ends_with("AiCPU"))
}

/// A graph node's number, or the hash with which the name of a compiled binary goes on.
fn is_build_suffix(rest: &str) -> bool {
    const MIN_HASH_DIGITS: usize = 32;
    let first = rest.split('_').next().unwrap_or(rest);
    rest.bytes().all(|byte| byte.is_ascii_digit())
        || first.len() >= MIN_HASH_DIGITS && first.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The first digit after a `V` is a version, and digits after a number format are its width.
fn without_serial_number(name: &str) -> &str {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    match stem {
        _ if stem.ends_with('V') => name.get(..stem.len() + 1).unwrap_or(name),
        _ if ["Fp", "FP", "Bf", "BF", "Int"].iter().any(|format| stem.ends_with(format)) => name,
        _ => stem,
    }
}
