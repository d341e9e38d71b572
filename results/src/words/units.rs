//! Numbers with their units, to three significant digits.

/// Such as `850 ns`, `25.3 µs`, `1.04 ms`, `12.0 s` or `3 min 20 s`.
pub fn format_time(nanoseconds: u64) -> String {
    let seconds = nanoseconds.saturating_add(500_000_000) / 1_000_000_000;
    match seconds {
        0..120 => scaled(nanoseconds as f64, &["ns", "µs", "ms", "s"]),
        120..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// In powers of 1,000, such as `512 B` or `16.8 MB`.
pub fn format_bytes(bytes: u64) -> String {
    scaled(bytes as f64, &["B", "kB", "MB", "GB", "TB", "PB", "EB"])
}

/// Such as `100,000`.
pub fn format_count(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", format_count(count / 1000), count % 1000),
    }
}

/// A share from 0 to 1, such as `0.4%` or `62%`.
pub fn format_percent(share: f64) -> String {
    let percent = share * 100.0;
    let decimals = usize::from(percent != 0.0 && percent.abs() < 9.95);
    format!("{percent:.decimals$}%")
}

/// `before_ns` over `after_ns`, such as `3.42×`.
pub fn format_speedup(before_ns: u64, after_ns: u64) -> String {
    match after_ns {
        0 => "-".to_owned(),
        _ => three_digits(before_ns as f64 / after_ns as f64) + "×",
    }
}

fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let number = if unit == 0 { format!("{value:.0}") } else { three_digits(value) };
    format!("{number} {}", units[unit])
}

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

/// Such as `1 gang` or `1,024 gangs`.
pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", format_count(count), if count == 1 { one } else { many })
}

/// Such as `4` or `31.5`.
pub(crate) fn format_decimal(value: f64) -> String {
    let text = format!("{value:.1}");
    text.strip_suffix(".0").unwrap_or(&text).to_owned()
}

/// A dash for what was not measured.
pub(crate) fn or_dash<T>(value: Option<T>, format: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), format)
}
