//! Makes a pattern's choices.
//!
//! `<<a | b>>` becomes one of its alternatives, which may hold choices themselves. `<<@t a | b>>`
//! also names the choice: a later one of that name takes the alternative in the same place, and
//! `@t` alone repeats the text that was first chosen. As a first alternative it follows a blank.

use std::collections::HashMap;

use rand::Rng;

pub fn expand(pattern: &str, random: &mut impl Rng) -> String {
    Chooser { random, made: HashMap::new() }.text(pattern)
}

struct Chooser<'p, 'r, R> {
    random: &'r mut R,
    made: HashMap<&'p str, (usize, String)>,
}

impl<'p, R: Rng> Chooser<'p, '_, R> {
    fn text(&mut self, mut rest: &'p str) -> String {
        let mut text = String::new();
        while let Some(at) = [rest.find("<<"), rest.find('@')].into_iter().flatten().min() {
            text += &rest[..at];
            if let Some(inside) = rest[at..].strip_prefix("<<") {
                let (name, inside) = inside.strip_prefix('@').map_or(("", inside), split_name);
                let (options, after) = alternatives(inside);
                text += &self.choose(name, &options);
                rest = after;
            } else {
                let (name, after) = split_name(&rest[at + 1..]);
                let made = self.made.get(name);
                text += &made.unwrap_or_else(|| panic!("`@{name}` comes before its choice")).1;
                rest = after;
            }
        }
        text + rest
    }

    fn choose(&mut self, name: &'p str, options: &[&'p str]) -> String {
        let earlier = self.made.get(name).map(|made| made.0);
        let place = earlier.unwrap_or_else(|| self.random.random_range(0..options.len()));
        let option = options.get(place);
        let text =
            self.text(option.unwrap_or_else(|| panic!("`@{name}` lacks an alternative")).trim());
        if earlier.is_none() && !name.is_empty() {
            self.made.insert(name, (place, text.clone()));
        }
        text
    }
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()))
}

/// The alternatives of the choice that `text` is inside, and what follows its end. A bar separates
/// them only where it has blanks on both sides.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (bytes, mut options) = (text.as_bytes(), Vec::new());
    let (mut depth, mut start, mut at) = (0, 0, 0);
    loop {
        match &bytes[at..] {
            [] => panic!("a choice has no `>>`: {text}"),
            [b'>', b'>', ..] if depth == 0 => break,
            [b'>', b'>', ..] => (depth, at) = (depth - 1, at + 1),
            [b'<', b'<', ..] => (depth, at) = (depth + 1, at + 1),
            [before, b'|', after, ..]
                if depth == 0 && [before, after].iter().all(|own| own.is_ascii_whitespace()) =>
            {
                options.push(&text[start..at.max(start)]);
                start = at + 2;
            }
            _ => {}
        }
        at += 1;
    }
    options.push(&text[start..at]);
    (options, &text[at + 2..])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::SeedableRng;

    fn all(pattern: &str) -> Vec<String> {
        let one = |seed| super::expand(pattern, &mut rand_chacha::ChaCha8Rng::seed_from_u64(seed));
        (0..60).map(one).collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn choices_nest_and_may_be_empty() {
        assert_eq!(all("<< | a || b | c<<1 | 2>> >>;"), [";", "a || b;", "c1;", "c2;"]);
    }

    #[test]
    fn choices_of_one_name_go_together() {
        assert_eq!(
            all("<<@t int | long>> <<@t i | l>> = (@t)0"),
            ["int i = (int)0", "long l = (long)0"]
        );
    }
}
