//! Packed bits, most significant first.

#[inline]
pub fn get(genome: &[u8], index: usize) -> bool {
    genome[index / 8] & (0x80 >> (index % 8)) != 0
}

#[inline]
pub fn flip(genome: &mut [u8], index: usize) {
    genome[index / 8] ^= 0x80 >> (index % 8);
}

#[inline]
pub fn clear_padding(genome: &mut [u8], length: usize) {
    if !length.is_multiple_of(8) {
        genome[length / 8] &= !(0xFF >> (length % 8));
    }
}

#[inline(always)]
pub fn count_ones(genome: &[u8]) -> u32 {
    let (words, rest) = genome.as_chunks();
    let mut ones = tail(rest).count_ones();
    for word in words {
        ones += u64::from_ne_bytes(*word).count_ones();
    }
    ones
}

/// The bits in which the genomes of a packed population differ from `centre`, all told.
pub fn total_distance(population: &[u8], centre: &[u8]) -> u64 {
    super::specialise(
        centre.len(),
        #[inline(always)]
        |stride| {
            let (centre_words, centre_rest) = centre[..stride].as_chunks();
            let (centre_tail, mut total) = (tail(centre_rest), 0);
            for genome in population.chunks_exact(stride) {
                let (words, rest) = genome.as_chunks();
                total += u64::from((tail(rest) ^ centre_tail).count_ones());
                for (a, b) in words.iter().zip(centre_words) {
                    total +=
                        u64::from((u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b)).count_ones());
                }
            }
            total
        },
    )
}

/// The up to seven bytes after the last whole word, as one word.
#[inline(always)]
fn tail(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte))
}

/// Writes the first `length` bits as `0b0101…`.
pub fn write(genome: &[u8], length: usize) -> String {
    "0b".chars()
        .chain((0..length).map(|index| if get(genome, index) { '1' } else { '0' }))
        .collect()
}

/// Reads `length` bits from `0b0101…`, `0101…` or `0xC5…`. Spaces and `_` may group the digits.
pub fn read(text: &str, length: usize) -> Result<Vec<u8>, String> {
    let text: String = text.chars().filter(|c| !c.is_whitespace() && *c != '_').collect();
    let text = text.to_ascii_lowercase();
    let (digits, width, name) = match text.strip_prefix("0x") {
        Some(digits) => (digits, 4, "hexadecimal"),
        None => (text.strip_prefix("0b").unwrap_or(&text), 1, "binary"),
    };
    if let Some(stray) = digits.chars().find(|digit| !digit.is_digit(1 << width)) {
        return Err(format!("{stray:?} is not a {name} digit; write bits as 0b0101… or 0xC5…"));
    }
    if digits.len() * width != length {
        return Err(format!("expected {length} bits, found {}", digits.len() * width));
    }
    let mut genome = vec![0; length.div_ceil(8)];
    for (index, digit) in digits.chars().filter_map(|digit| digit.to_digit(16)).enumerate() {
        let bit = index * width;
        genome[bit / 8] |= (digit as u8) << (8 - width - bit % 8);
    }
    Ok(genome)
}
