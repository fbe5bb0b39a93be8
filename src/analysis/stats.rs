//! Small statistics. Each is `None` for no values.

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0_u64), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The lower of the two middle values.
pub fn lower_median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    in_order_at(values, |last| last / 2)
}

/// The upper of the two middle values.
pub fn upper_median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    in_order_at(values, |last| last.div_ceil(2))
}

/// The value that sorting would put at `place`, which is given the last index.
fn in_order_at(values: impl IntoIterator<Item = f64>, place: fn(usize) -> usize) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let index = place(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(index, f64::total_cmp).1)
}

/// Interpolates between the two nearest values.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let position = values.len().checked_sub(1)? as f64 * share;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    if position.fract() == 0.0 {
        return Some(low);
    }
    let high = above.iter().copied().min_by(f64::total_cmp).unwrap_or(low);
    Some(low + (high - low) * position.fract())
}

/// `part / whole`, undefined for an empty whole.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
