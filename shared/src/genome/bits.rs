//! Packed bits, most significant first.

/// Copies of a centre are laid side by side up to this many bytes, and then on to a whole word.
const SIDE_BY_SIDE_BYTES: usize = 4096;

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
    let mut ones = tail(genome).count_ones();
    for word in genome.as_chunks().0 {
        ones += u64::from_ne_bytes(*word).count_ones();
    }
    ones
}

/// The bits in which the genomes of a packed population differ from `centre`, all told.
pub fn total_distance(population: &[u8], centre: &[u8]) -> u64 {
    // Beside copies of the centre, many genomes are one long loop, which suits vector instructions.
    let copies = (SIDE_BY_SIDE_BYTES / centre.len()).next_multiple_of(size_of::<u64>());
    // Making the copies pays only if they serve several times.
    if copies == 0 || population.len() < 4 * copies * centre.len() {
        return distance_of_each(population, centre);
    }
    let centres = centre.repeat(copies);
    let (most, rest) = population.split_at(population.len() - population.len() % centres.len());
    distance_of_each(most, &centres) + distance_of_each(rest, centre)
}

#[inline(always)]
fn distance_of_each(population: &[u8], centre: &[u8]) -> u64 {
    super::specialise(
        centre.len(),
        #[inline(always)]
        |stride| {
            let centre = &centre[..stride];
            let (centre_tail, mut total) = (tail(centre), 0);
            for genome in population.chunks_exact(stride) {
                total += u64::from((tail(genome) ^ centre_tail).count_ones());
                for (a, b) in genome.as_chunks().0.iter().zip(centre.as_chunks().0) {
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
fn tail(genome: &[u8]) -> u64 {
    match genome.last_chunk() {
        Some(last) => u64::from_le_bytes(*last).unbounded_shr(64 - 8 * (genome.len() % 8) as u32),
        None => genome.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Generator;

    #[test]
    fn ones_and_distances_are_those_of_a_count_bit_by_bit() {
        let mut generator = Generator::new(1);
        for stride in (1..=40).chain([125, 4095, 4096, 4097]) {
            for genomes in [1, 20, 35 + 5 * SIDE_BY_SIDE_BYTES / stride] {
                let (mut population, mut centre) = (vec![0; genomes * stride], vec![0; stride]);
                generator.fill(&mut population);
                generator.fill(&mut centre);
                let ones = (0..8 * stride).filter(|bit| get(&centre, *bit));
                assert_eq!(count_ones(&centre) as usize, ones.count(), "{stride}");
                let differing = (0..8 * population.len())
                    .filter(|bit| get(&population, *bit) != get(&centre, bit % (8 * stride)));
                let distance = total_distance(&population, &centre);
                assert_eq!(distance, differing.count() as u64, "{genomes} of {stride}");
            }
        }
    }
}
