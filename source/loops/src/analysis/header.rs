//! The text of a C `for`, held against the canonical form that OpenACC compilers demand.
//!
//! The model reads through parentheses, braces and macros. Compilers do not, once a directive
//! stands on the loop.

use acctune_source::{Loop, SourceFile, Span};

/// A header of the form `for (T i = first; i < limit; i += step)`.
pub(super) struct Header {
    /// Empty where the index is declared elsewhere.
    pub declared_type: String,
    /// The test is `!=`.
    pub unequal: bool,
}

impl Header {
    /// `None` for any other form. It is read from around the bounds, which an interchange keeps.
    pub fn of(file: &SourceFile, counted: &Loop) -> Option<Self> {
        let (index, start, limit) =
            (counted.index.as_str(), counted.start.span, counted.limit.span);
        let squeezed = |span: Span| file.text(span).split_whitespace().collect::<String>();
        let open = file.bytes[..start.start].iter().rposition(|&byte| byte == b'(')?;
        let first = file.text(Span::new(open + 1, start.start));
        let declared_type = first.trim_end().strip_suffix('=')?.trim_end().strip_suffix(index)?;
        let is_plain = file.bytes[..open].trim_ascii_end().ends_with(b"for")
            && declared_type
                .chars()
                .all(|c| c.is_alphanumeric() || c.is_whitespace() || "_:<>".contains(c))
            && (declared_type.is_empty() || declared_type.ends_with(char::is_whitespace))
            && !file.slice(start).starts_with(b"{")
            && start.end <= limit.start;
        is_plain.then_some(())?;
        let semicolon =
            limit.end + file.bytes[limit.end..].iter().position(|&byte| byte == b';')?;
        let before = squeezed(Span::new(start.end, limit.start));
        let after = squeezed(Span::new(limit.end, semicolon));
        let test = match before.strip_prefix(';')? {
            "" => after.strip_suffix(index)?,
            before => before.strip_prefix(index).filter(|_| after.is_empty())?,
        };
        let amount = counted.step.as_ref().map(|step| squeezed(step.span));
        let amount = amount.as_deref().unwrap_or("1");
        let close = counted.step.as_ref().map_or(semicolon, |step| step.span.end.max(semicolon));
        let close = close + file.bytes[close..].iter().position(|&byte| byte == b')')?;
        let step = squeezed(Span::new(semicolon + 1, close));
        let steps = [
            format!("{index}++"),
            format!("++{index}"),
            format!("{index}--"),
            format!("--{index}"),
            format!("{index}+={amount}"),
            format!("{index}-={amount}"),
            format!("{index}={index}+{amount}"),
            format!("{index}={index}-{amount}"),
            format!("{index}={amount}+{index}"),
        ];
        (["<", "<=", ">", ">=", "!="].contains(&test) && steps.contains(&step))
            .then(|| Self { declared_type: declared_type.trim().to_owned(), unequal: test == "!=" })
    }
}
