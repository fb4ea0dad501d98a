//! Partially mapped crossover: a stretch of one parent is swapped into place in the other.

use std::ops::Range;

use evoherd_shared::random::Generator;

pub(super) fn cross(a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    super::permutations(a, b, generator, child);
}

fn child(first: &[usize], second: &[usize], kept: Range<usize>) -> Vec<usize> {
    let mut child = second.to_vec();
    let mut position = vec![0; child.len()];
    child.iter().enumerate().for_each(|(index, value)| position[*value] = index);
    for index in kept {
        let (wanted, displaced) = (first[index], child[index]);
        child.swap(index, position[wanted]);
        position.swap(wanted, displaced);
    }
    child
}

#[test]
fn displaced_values_go_where_the_stretch_came_from() {
    assert_eq!(child(&[0, 1, 2, 3, 4, 5], &[3, 5, 0, 4, 2, 1], 2..4), [4, 5, 2, 3, 0, 1]);
}
