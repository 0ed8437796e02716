use itertools::Itertools;

use crate::shell::{Shell, seeds};

fn sides(left: &str, right: &str) -> Shell {
    let shell = Shell::new();
    shell.write("a", left);
    shell.write("b", right);
    shell
}

#[test]
fn neither_side_need_be_sorted() {
    assert_eq!(sides("9\tx\n10\ty\n", "10\tz\n").ok("mr-join a b"), "10\ty\tz\n");
}

#[test]
fn a_short_record_does_not_shift_the_other_sides_columns() {
    let shell = sides("j\tx\ty\nk\tx\n\nm\n", "k\t1\t2\nn\t3\n");
    assert_eq!(
        shell.ok("mr-join --full a - < b"),
        "j\tx\ty\t\t\nk\tx\t\t1\t2\nm\t\t\t\t\nn\t\t\t3\n"
    );
    assert_eq!(sides("x\ny\n", "1\n2\n").ok("mr-join -K 0 a b"), "x\t1\nx\t2\ny\t1\ny\t2\n");
}

#[test]
fn headers_are_joined_too() {
    let shell = sides("id\tname\n1\tann\n", "ID\tsum\tday\n");
    assert_eq!(shell.ok("mr-join -H --left a b"), "id\tname\tsum\tday\n1\tann\t\t\n");
    assert_eq!(shell.ok("mr-join -H --anti a b"), "id\tname\n1\tann\n");
}

#[test]
fn it_takes_two_inputs() {
    Shell::with("").fails("mr-join in", &["name two inputs"]);
    Shell::new().fails("mr-join - -", &["only one side"]);
}

#[test]
fn every_kind_agrees_with_nested_loops() {
    for seed in 0..seeds(90) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let key_fields = rng.usize(1..3);
        let variety = [2, 6, 200][rng.usize(..3)];
        let [left, right] = ["a", "b"].map(|side| {
            let mut key = |_| (0..key_fields).map(|_| rng.usize(..variety)).join("\t");
            (0..1 + seed as usize * 7 % 150)
                .map(|index| (key(index), format!("{side}{index}")))
                .collect_vec()
        });
        let kind = ["", "--left", "--right", "--full", "--semi", "--anti"][seed as usize % 6];
        let mut expected = String::new();
        for key in left.iter().chain(&right).map(|(key, _)| key).sorted().dedup() {
            let values = |side: &[(String, String)], keeps_others: bool| {
                let own = side
                    .iter()
                    .filter(|(other, _)| other == key)
                    .map(|(_, value)| format!("\t{value}"))
                    .collect_vec();
                if own.is_empty() && keeps_others { vec!["\t".to_owned()] } else { own }
            };
            let lefts = values(&left, matches!(kind, "--right" | "--full"));
            let mut rights = values(&right, matches!(kind, "--left" | "--full"));
            if matches!(kind, "--semi" | "--anti") {
                rights = vec![String::new(); usize::from(rights.is_empty() == (kind == "--anti"))];
            }
            expected.extend(
                lefts
                    .iter()
                    .cartesian_product(&rights)
                    .map(|(left, right)| format!("{key}{left}{right}\n")),
            );
        }
        let text = |side: &[(String, String)]| {
            side.iter().map(|(key, value)| format!("{key}\t{value}\n")).join("")
        };
        let settings = ["", "-S 1 --block-size 20 -j 3", "-S 5K --block-size 100"][rng.usize(..3)];
        let printed = sides(&text(&left), &text(&right))
            .ok(&format!("mr-join {kind} -K {key_fields} {settings} a b"));
        assert_eq!(printed, expected, "seed {seed}");
    }
}
