//! The names of raw files.

pub fn is_data(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.contains(".slice_") || name.starts_with("torch.")
}

pub fn recognises(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let metadata = ["info.json", "sample.json", "start_info", "end_info", "host_start.log", "dev_start.log"];
    is_data(name) || metadata.iter().any(|known| name.starts_with(known))
}
