use crate::support::Sandbox;

#[test]
fn a_folder_keeps_the_results_of_each_run() {
    let sandbox = Sandbox::new();
    let (car, grid) = (sandbox.json("run car"), sandbox.json("run grid"));
    assert_eq!(sandbox.json("status 1"), car);
    assert_eq!(sandbox.json("wait last"), grid);
}
