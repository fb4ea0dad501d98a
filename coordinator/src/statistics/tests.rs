//! A test that names SciPy expects what SciPy 1.17.1 gives for the call in its comment.

use super::*;

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * b.abs();
    let same = found.len() == expected.len() && found.iter().zip(expected).all(close);
    assert!(same, "found {found:?}, expected {expected:?}");
}

/// Checks the differences, and that their mirror image only turns the effect round.
#[track_caller]
fn check_signed_rank(differences: &[f64], pairs: usize, p_value: f64, effect: f64) {
    let found = signed_rank(differences);
    assert_eq!(found.pairs, pairs);
    assert_close(&[found.p_value, found.effect], &[p_value, effect]);
    let mirrored: Vec<f64> = differences.iter().map(|gap| -gap).collect();
    assert_eq!(signed_rank(&mirrored), SignedRank { effect: -found.effect, ..found });
}

/// `[i * 37 % modulus - shift for i in range(length)]`
fn series(length: u32, modulus: u32, shift: f64) -> Vec<f64> {
    (0..length).map(|index| f64::from(index * 37 % modulus) - shift).collect()
}

/// `quantile(values, [0.25, 0.5, 0.75])`
#[test]
fn quartiles_match_scipy() {
    assert_eq!(quartiles(&[7.0]), Some([7.0; 3]));
    assert_eq!(quartiles(&[2.0, 1.0]), Some([1.25, 1.5, 1.75]));
    assert_eq!(quartiles(&[5.0, 1.0, 3.0]), Some([2.0, 3.0, 4.0]));
    assert_eq!(quartiles(&[4.0, 1.0, 1.0, 9.5, -2.0, 4.0]), Some([1.0, 2.5, 4.0]));
    let eight = [10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 81.0];
    assert_eq!(quartiles(&eight), Some([27.5, 45.0, 62.5]));
}

#[test]
fn quartiles_hold_at_the_extremes() {
    assert_eq!(quartiles(&[]), None);
    for value in [f64::MAX, f64::MIN, 0.1, 443.1, 5e-324] {
        assert_eq!(quartiles(&[value; 2]), Some([value; 3]));
    }
    let widest = quartiles(&[f64::MAX, f64::MIN]).unwrap();
    assert_close(&widest, &[f64::MIN / 2.0, 0.0, f64::MAX / 2.0]);
}

/// Where `ecdf(CensoredData(uncensored=solved, right=stopped)).cdf` first reaches each share.
#[test]
fn censored_quartiles_match_scipy() {
    let of = |solved: &[u8], stopped: &[u8]| {
        let solved = solved.iter().map(|&time| (time.into(), true));
        let times = stopped.iter().map(|&time| (time.into(), false)).chain(solved);
        censored_quartiles(&times.collect::<Vec<_>>())
    };
    assert_eq!(of(&[5], &[]), [Some(5.0); 3]);
    assert_eq!(of(&[1, 2, 3, 4], &[]), [1.0, 2.0, 3.0].map(Some));
    assert_eq!(of(&Vec::from_iter(1..=12), &[]), [3.0, 6.0, 9.0].map(Some));
    assert_eq!(of(&[3, 5, 5, 8, 12], &[2, 5, 9, 20, 20]), [Some(5.0), Some(12.0), None]);
    assert_eq!(of(&[0, 0, 7], &[30; 5]), [Some(0.0), None, None]);
    assert_eq!(of(&[4, 9], &[1, 2, 3]), [4.0, 4.0, 9.0].map(Some));
}

#[test]
fn with_nothing_solved_no_quartile_is_reached() {
    assert_eq!(censored_quartiles(&[]), [None; 3]);
    assert_eq!(censored_quartiles(&[(30.0, false), (50.0, false)]), [None; 3]);
}

/// `binomtest(successes, trials).proportion_ci(method="wilson")`
#[test]
fn wilson_matches_scipy() {
    assert_close(&wilson(0, 1), &[0.0, 0.7934506856227626]);
    assert_close(&wilson(1, 1), &[0.20654931437723745, 1.0]);
    assert_close(&wilson(1, 2), &[0.09453120573423074, 0.9054687942657693]);
    assert_close(&wilson(0, 30), &[0.0, 0.11351339317396875]);
    assert_close(&wilson(30, 30), &[0.8864866068260312, 1.0]);
    assert_close(&wilson(17, 20), &[0.6395811352592431, 0.9476312541037835]);
    assert_close(&wilson(990, 1000), &[0.9816905311296852, 0.9945592455544706]);
}

#[test]
fn no_trials_say_nothing_about_a_share() {
    assert_eq!(wilson(0, 0), [0.0, 1.0]);
}

/// `rankdata(values)`
#[test]
fn ranks_match_scipy() {
    let values = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5].map(f64::from);
    assert_eq!(ranks(&values), [4.5, 1.5, 6.0, 1.5, 8.0, 11.0, 3.0, 10.0, 8.0, 4.5, 8.0]);
}

#[test]
fn both_zeros_share_a_rank_and_infinities_rank_at_the_ends() {
    assert_eq!(ranks(&[0.0, f64::INFINITY, -0.0, f64::NEG_INFINITY]), [2.5, 4.0, 2.5, 1.0]);
    assert!(ranks(&[]).is_empty());
}

/// `wilcoxon(differences, method="exact")`
#[test]
fn small_samples_match_scipy() {
    check_signed_rank(&[3.0], 1, 1.0, 1.0);
    check_signed_rank(&[1.0, 2.0], 2, 0.5, 1.0);
    check_signed_rank(&[1.0, 2.0, 3.0, 4.0, 5.0], 5, 0.0625, 1.0);
    check_signed_rank(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 6, 0.03125, 1.0);
    let fifteen = [6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75].map(f64::from);
    check_signed_rank(&fifteen, 15, 0.041259765625, 0.6);
    check_signed_rank(&series(30, 101, 40.25), 30, 0.19807579927146435, 0.2731182795698925);
    check_signed_rank(&series(50, 101, 38.25), 50, 0.013686934524772099, 0.3976470588235294);
}

/// `wilcoxon(those_not_zero, method=PermutationMethod(n_resamples=inf))`
#[test]
fn small_samples_with_ties_and_zeros_match_scipy() {
    check_signed_rank(&[1.0, -1.0], 2, 1.0, 0.0);
    let tied = [1, 1, 1, -1, 2, 2, -3, 4, 4, 4].map(f64::from);
    check_signed_rank(&tied, 10, 0.064453125, 0.6545454545454545);
    let zeros = [0.0, 0.0, -1.5, -2.0, 0.0, 0.5, -2.0, -7.0, -1.5];
    check_signed_rank(&zeros, 6, 0.0625, -0.9047619047619048);
}

/// `binomtest(21, 30)`
#[test]
fn differences_of_one_size_match_the_sign_test_of_scipy() {
    check_signed_rank(&[&[2.0; 21][..], &[-2.0; 9]].concat(), 30, 0.042773945257067694, 0.4);
}

/// `wilcoxon(differences, method="asymptotic")`
#[test]
fn large_samples_match_scipy() {
    check_signed_rank(&series(51, 101, 38.25), 51, 0.016412659022979767, 0.3861236802413273);
    check_signed_rank(&series(200, 11, 4.0), 181, 4.190289770176818e-5, 0.34964483030781374);
    check_signed_rank(&series(1000, 101, 40.0), 990, 1.0166552972543241e-22, 0.3599200888807347);
    let most = series(100_000, 1001, 498.0);
    check_signed_rank(&most, 99_900, 0.029990529226135872, 0.007928447761882862);
}

#[test]
fn equal_pairs_show_no_difference() {
    check_signed_rank(&[], 0, 1.0, 0.0);
    check_signed_rank(&[0.0, -0.0, 0.0], 0, 1.0, 0.0);
}

#[test]
fn a_difference_that_overflowed_is_the_largest() {
    assert_eq!(signed_rank(&[1.0, f64::INFINITY, -2.0]), signed_rank(&[1.0, 3.0, -2.0]));
}

#[test]
fn holm_scales_by_the_tests_left_and_keeps_their_order() {
    assert_close(&holm(&[0.01, 0.04, 0.03, 0.005]), &[0.03, 0.06, 0.06, 0.02]);
    assert_close(&holm(&[0.02, 0.02, 0.02]), &[0.06; 3]);
    assert_close(&holm(&[0.6, 0.0, 0.7]), &[1.0, 0.0, 1.0]);
    assert_close(&holm(&[0.3]), &[0.3]);
    assert_close(&holm(&[]), &[]);
}
