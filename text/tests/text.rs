//! Files as people save them, and names as they mistype them.

use std::io;

use acctune_text::{read, read_from, suggest};

#[test]
fn every_encoding_and_line_end_gives_the_same_text() {
    let clean = "# Größe\nn = 1\n";
    for end in ["\n", "\r\n", "\r"] {
        let text = clean.replace('\n', end);
        let marked = format!("\u{feff}{text}");
        let saved: [Vec<u8>; 5] = [
            text.clone().into(),
            marked.clone().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().map(|letter| letter as u8).collect(),
        ];
        for bytes in saved {
            assert_eq!(read_from(&bytes[..], 100).unwrap(), clean, "{bytes:?}");
        }
    }
}

#[test]
fn a_file_or_an_endless_stream_is_refused_past_the_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 20).unwrap();
    assert_eq!(read(file.path(), 1 << 20).unwrap().len(), 1 << 20);
    file.as_file().set_len((1 << 20) + 1).unwrap();
    for result in [read(file.path(), 1 << 20), read_from(io::repeat(b'x'), 1 << 20)] {
        assert_eq!(result.unwrap_err().to_string(), "it is over the limit of 1 MiB");
    }
}

#[test]
fn a_slip_gets_a_suggestion_and_another_word_gets_none() {
    let known = ["run", "build", "num_gangs", "sources"];
    let meant = ["rnu", "BUILD", "build_command", "gangs", "source", "colour"]
        .map(|name| suggest(name, &known).unwrap_or("none"));
    assert_eq!(meant, ["run", "build", "build", "num_gangs", "sources", "none"]);
}
