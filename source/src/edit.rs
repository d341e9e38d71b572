//! Changing a file by byte range, which leaves all other text as it was.

use crate::Span;

/// Replaces the bytes of `span` with `text`. An empty span inserts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub span: Span,
    /// Bytes, since text that is moved may hold comments in any encoding.
    pub text: Vec<u8>,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(Span::new(at, at), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, Vec::new())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the edit of bytes {}..{} overlaps another edit or the end of the file", .0.start, .0.end)]
pub struct OverlappingEdits(pub Span);

/// Applies edits given in any order. Insertions at one place keep the order in which they are given.
pub fn apply_edits(bytes: &[u8], edits: &[Edit]) -> Result<Vec<u8>, OverlappingEdits> {
    let mut ordered: Vec<&Edit> = edits.iter().collect();
    ordered.sort_by_key(|edit| edit.span);
    let mut result = Vec::with_capacity(bytes.len());
    let mut done = 0;
    for Edit { span, text } in ordered {
        if span.start < done || span.end < span.start || span.end > bytes.len() {
            return Err(OverlappingEdits(*span));
        }
        result.extend_from_slice(&bytes[done..span.start]);
        result.extend_from_slice(text);
        done = span.end;
    }
    result.extend_from_slice(&bytes[done..]);
    Ok(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_apply_in_file_order_and_insertions_keep_their_own() {
        let edits =
            [Edit::replace(Span::new(2, 3), "X"), Edit::insert(2, "1"), Edit::insert(2, "2")];
        assert_eq!(apply_edits(b"abcd", &edits).unwrap(), b"ab12Xd");
    }

    #[test]
    fn overlapping_edits_are_refused() {
        let edits = [Edit::delete(Span::new(0, 2)), Edit::delete(Span::new(1, 3))];
        assert_eq!(apply_edits(b"abcd", &edits), Err(OverlappingEdits(Span::new(1, 3))));
    }
}
