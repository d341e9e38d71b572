//! C array sections: PGI's `[first:last]` is OpenACC's `[first:length]`.

/// Converts every section in one entry of a data clause.
pub fn convert(entry: &str) -> String {
    let mut result = String::new();
    let (mut depth, mut start, mut colon, mut done) = (0, 0, None, 0);
    for (at, character) in entry.char_indices() {
        match character {
            '[' | '(' => {
                depth += 1;
                if depth == 1 {
                    (start, colon) = (at + 1, None);
                }
            }
            ':' if depth == 1 => colon = Some(at),
            ']' | ')' => {
                depth -= 1;
                if let Some(colon) = colon.take_if(|_| depth == 0) {
                    result.push_str(&entry[done..=colon]);
                    result
                        .push_str(&length(entry[start..colon].trim(), entry[colon + 1..at].trim()));
                    done = at;
                }
            }
            _ => {}
        }
    }
    result + &entry[done..]
}

fn length(first: &str, last: &str) -> String {
    if last.is_empty() {
        return String::new();
    }
    let (last, added) = offset(last);
    let (first, taken) = offset(first);
    let constant = i64::from(added) - i64::from(taken) + 1;
    let subtracted = match first.as_str() {
        "" => String::new(),
        simple if simple.chars().all(|c| c.is_alphanumeric() || c == '_') => format!("-{simple}"),
        other => format!("-({other})"),
    };
    match (last + &subtracted, constant) {
        (symbolic, _) if symbolic.is_empty() => constant.to_string(),
        (symbolic, 0) => symbolic,
        (symbolic, _) => format!("{symbolic}{constant:+}"),
    }
}

/// Splits `n - 1` into `n` and -1. What binds less tightly than a sum gets parentheses.
fn offset(bound: &str) -> (String, i32) {
    if bound.replace("->", "").contains(['<', '>', '&', '|', '^', '?', '=']) {
        return (format!("({bound})"), 0);
    }
    // A leading zero would make the number octal.
    let number = |text: &str| text.parse::<i32>().ok().filter(|value| value.to_string() == text);
    let split = || {
        let sign = bound.rfind(['+', '-'])?;
        let (rest, value) = (bound[..sign].trim_end(), number(bound[sign + 1..].trim())?);
        let is_operand = rest.ends_with(|c: char| c.is_alphanumeric() || "_)]".contains(c));
        is_operand
            .then(|| (rest.to_owned(), if bound[sign..].starts_with('-') { -value } else { value }))
    };
    number(bound)
        .map(|value| (String::new(), value))
        .or_else(split)
        .unwrap_or((bound.to_owned(), 0))
}

#[cfg(test)]
mod tests {
    use super::convert;

    #[test]
    fn the_last_index_becomes_a_length() {
        assert_eq!(convert("a[0:n-1][1:m]"), "a[0:n][1:m]");
        assert_eq!(convert("a[2:9]"), "a[2:8]");
        assert_eq!(convert("a[lo:hi]"), "a[lo:hi-lo+1]");
        assert_eq!(convert("a[i*n+1:p->n - 2]"), "a[i*n+1:p->n-(i*n)-2]");
        assert_eq!(convert("a[:n>>1]"), "a[:(n>>1)+1]");
        assert_eq!(convert("s.a[k][0:n*-1]"), "s.a[k][0:n*-1+1]");
    }
}
