//! What a line of C, C++ or Fortran does, as far as telling kernels apart needs.

/// The tokens of a line that does work. Loop headers and the like are the same in unrelated kernels.
pub(super) fn statement(line: &str) -> Option<Vec<&str>> {
    let fixed_form_comment = ["c$", "*$", "c ", "* "].iter().any(|start| line.starts_with(start));
    let code = line.split("//").next()?.trim();
    if fixed_form_comment || code.starts_with(['#', '!']) || code.starts_with("/*") {
        return None;
    }
    let mut tokens = tokens(code);
    if tokens.first() == Some(&"for") {
        let mut depth = 0;
        let header = tokens.iter().position(|&token| {
            depth += i32::from(token == "(") - i32::from(token == ")");
            token == ")" && depth == 0
        });
        tokens.drain(..header.map_or(tokens.len(), |end| end + 1));
    }
    tokens.retain(|token| !["{", "}", ";", "&", "\\"].contains(token));
    (!["do", "end", "enddo", "endif"].contains(tokens.first()?)).then_some(tokens)
}

fn tokens(mut rest: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}
