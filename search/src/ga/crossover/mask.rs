//! Mask crossover: a child keeps its first parent's bits under the mask, and takes the other's elsewhere.

pub(super) fn cross(mask: &[u8], a: &mut [u8], b: &mut [u8]) {
    for ((a, b), mask) in a.iter_mut().zip(b).zip(mask) {
        super::exchange(a, b, !mask);
    }
}

#[test]
fn the_published_mask_splits_each_turn_gene_in_half() {
    let (mut a, mut b) = ([0xFF; 3], [0x00; 3]);
    cross(&[0xCF, 0x0F, 0x0C], &mut a, &mut b);
    assert_eq!((a, b), ([0xCF, 0x0F, 0x0C], [0x30, 0xF0, 0xF3]));
}
