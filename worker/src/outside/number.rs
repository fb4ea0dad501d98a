//! Numbers as programs print them. JSON has no infinity or NaN, so each language has its own way.

pub(super) fn read(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| read_non_finite(text))
}

pub(super) fn read_non_finite(text: &str) -> Option<f64> {
    let (sign, word) = match text.strip_prefix('-') {
        Some(word) => (-1.0, word),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    // .NET prints the symbol, and Microsoft's older C libraries print `1.#INF00`.
    if word == "∞" || word.starts_with("1.#INF") {
        return Some(sign * f64::INFINITY);
    }
    // This takes `inf`, `Infinity` and `nan` in any case, and numbers too large, such as `1e+9999`.
    text.parse().ok().filter(|number: &f64| !number.is_finite())
}

/// Makes a string of each bare infinity and NaN in a line of JSON.
pub(super) fn quote_non_finite(line: &[u8]) -> Vec<u8> {
    let (mut quoted, mut rest) = (Vec::with_capacity(line.len()), line);
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        if str::from_utf8(token).ok().and_then(read_non_finite).is_some() {
            quoted.extend([b"\"", token, b"\""].concat());
        } else {
            quoted.extend(token);
        }
    }
    quoted
}

/// The length of the string, the bare word or the separator that `text` starts with.
fn token_length(text: &[u8]) -> usize {
    if text.starts_with(b"\"") {
        let mut end = 1;
        while text.get(end).is_some_and(|byte| *byte != b'"') {
            end += if text[end] == b'\\' { 2 } else { 1 };
        }
        return (end + 1).min(text.len());
    }
    let separates = |byte: &u8| b"\"{}[]:,".contains(byte) || byte.is_ascii_whitespace();
    text.iter().position(separates).unwrap_or(text.len()).max(1)
}
