//! Order crossover (OX): a stretch of one parent, and then the rest in the other's order.

use std::ops::Range;

use evoherd_shared::random::Generator;

pub(super) fn cross(a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    super::permutations(a, b, generator, child);
}

fn child(first: &[usize], second: &[usize], kept: Range<usize>) -> Vec<usize> {
    let mut taken = vec![false; first.len()];
    let mut child = first[kept.clone()].to_vec();
    child.iter().for_each(|value| taken[*value] = true);
    child.extend(
        second[kept.end..].iter().chain(&second[..kept.end]).filter(|value| !taken[**value]),
    );
    child.rotate_right(kept.start);
    child
}

#[test]
fn the_rest_follows_the_second_parent_from_the_end_of_the_stretch() {
    assert_eq!(child(&[0, 1, 2, 3, 4, 5], &[3, 5, 0, 4, 2, 1], 2..4), [0, 4, 2, 3, 1, 5]);
}
