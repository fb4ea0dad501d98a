//! Telling a new cause of failure from one that has been shown.

use evoherd_shared::limits::clip;

/// The most causes, and the most warnings, that an experiment keeps.
pub(crate) const MOST: usize = 10;
/// Progress goes to every watcher several times a second, so it quotes only this much of each.
const BYTES: usize = 1000;

/// Adds a failure's message to those shown, and says whether its cause was new.
pub(crate) fn note(shown: &mut Vec<String>, message: &str) -> bool {
    if shown.len() >= MOST {
        return false;
    }
    let message = shorten(message);
    let is_new = shown.iter().all(|known| !essence(known).eq(essence(&message)));
    shown.extend(is_new.then_some(message));
    is_new
}

/// Keeps the first line, which says how it failed, and the end, where a program says why.
fn shorten(message: &str) -> String {
    if message.len() <= BYTES {
        return message.to_owned();
    }
    let first = clip(message.lines().next().unwrap_or_default(), BYTES / 2);
    let end = &message[message.ceil_char_boundary(message.len() - BYTES / 2)..];
    format!("{first}\n…{end}")
}

/// The letters of the first and the last line. Numbers differ from genome to genome.
pub(crate) fn essence(message: &str) -> impl Iterator<Item = char> {
    let mut lines = message.trim().lines();
    let (first, last) = (lines.next(), lines.next_back());
    let words = first.into_iter().chain(last).flat_map(str::split_whitespace);
    words.filter(|word| !word.contains(|each: char| each.is_ascii_digit())).flat_map(str::chars)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_that_differ_only_in_numbers_or_earlier_log_have_one_cause() {
        let mut shown = Vec::new();
        let long = format!("it exited\n{}\nValueError: x is 3e-5", "é".repeat(2000));
        let messages = [
            ("it exited\nstep 1\nValueError: x is 0.25", true),
            ("it exited\nother log\nValueError: x is -7", false),
            (&long, false),
            ("it exited\nKeyError: 'rate'", true),
            ("timed out after 2 s", true),
        ];
        for (message, is_new) in messages {
            assert_eq!(note(&mut shown, message), is_new, "{message}");
        }
        (b'a'..=b'z').for_each(|letter| _ = note(&mut shown, &char::from(letter).to_string()));
        assert_eq!(shown.len(), MOST);
    }
}
