//! Seeded inputs, jobs and settings.

use fastrand::Rng;

use super::model::{Line, Reduce, has_space_for_tab};
use crate::shell::{Shell, seeds};

/// Runs `check` for each seed. A failure shows its seed.
pub fn for_each_seed(usual: u64, check: impl Fn(&mut Case)) {
    for seed in 0..seeds(usual) {
        println!("seed {seed}");
        check(&mut Case { rng: Rng::with_seed(seed), shell: Shell::new() });
    }
}

pub struct Case {
    pub rng: Rng,
    pub shell: Shell,
}

impl Case {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Threads, blocks and a budget small enough to put a boundary or a spill anywhere.
    pub fn settings(&mut self) -> String {
        let threads = self.rng.usize(1..=4);
        let block = self.pick(&[3, 17, 64, 300, 5000, 1 << 18]);
        format!(
            "-j {threads} --block-size {block} -S {}",
            self.pick(&["1", "3K", "20K", "100K", "1G"])
        )
    }

    fn key(&mut self, variety: usize) -> Vec<u8> {
        let mut rng = Rng::with_seed(self.rng.u64(..variety as u64));
        let pieces: [&[u8]; 12] = [
            b"a",
            b"b",
            b"ab",
            b"\0",
            b"\x01",
            b"\xe8",
            b"\xe9",
            "é".as_bytes(),
            b" ",
            b"\"",
            b"1.10",
            b"x\ry\x1f",
        ];
        // Lengths around those at which the table and the sorter change their ways.
        let mut key = b"k".repeat([0, 0, 0, 0, 5, 6, 13, 14, 30, 250, 520][rng.usize(..11)]);
        (0..rng.usize(..4)).for_each(|_| key.extend(pieces[rng.usize(..pieces.len())]));
        key
    }

    pub fn value(&mut self, oddness: u8) -> String {
        let odd = [
            "",
            "-",
            " 7 ",
            "+0317",
            "08",
            "-0",
            "1e3",
            "2.5E-3",
            ".5",
            "0.000000000000000001",
            "9223372036854775807",
            "-9223372036854775808",
            "1e20",
            "123456789012345678901234567890.5",
            "6e35",
            "-1e45",
            "1e-30",
            "0.12345678901234567",
        ];
        match self.rng.u8(..100) {
            chance if chance < oddness => self.pick(&odd).to_owned(),
            ..70 => self.rng.i32(-20..100).to_string(),
            _ => format!("{}.{}", self.rng.i32(-999..999), self.rng.u32(..1000)),
        }
    }

    /// Records of `key_fields` key fields and two numbers. Some are short and some are blank, and
    /// the first has every field. `bad_percent` of the numbers are no numbers.
    pub fn lines(&mut self, key_fields: usize, bad_percent: u8) -> Vec<Line> {
        let variety = self.pick(&[1, 4, 40, 4000]);
        let oddness = self.pick(&[0, 3, 40]);
        let mut lines = vec![[b"first\t".repeat(key_fields), b"1\t1".to_vec()].concat()];
        for _ in 0..self.pick(&[0, 3, 30, 200, 700]) {
            let mut fields: Vec<Vec<u8>> = (0..key_fields).map(|_| self.key(variety)).collect();
            for _ in 0..2 {
                let is_bad = self.rng.u8(..100) < bad_percent;
                fields.push(if is_bad {
                    self.pick(&["12ms", "1,5", "x"]).into()
                } else {
                    self.value(oddness).into()
                });
            }
            if self.rng.u8(..12) == 0 {
                fields.truncate(self.rng.usize(..fields.len()));
            }
            let line = bstr::join("\t", fields);
            lines.extend((bad_percent > 0 || !has_space_for_tab(&line)).then_some(line));
        }
        lines
    }

    /// Ops on the first `value_fields` fields after the key.
    pub fn reduce(&mut self, key_fields: usize, value_fields: usize) -> Reduce {
        let names = [
            "count",
            "sum",
            "sum",
            "min",
            "max",
            "mean",
            "median",
            "p0",
            "p95",
            "p99.9",
            "p100",
            "var",
            "stdev",
            "approx-p90",
            "distinct",
            "approx-distinct",
            "mode",
            "set",
            "first",
            "last",
            "list",
        ];
        let count = self.rng.usize(1..=4);
        let ops =
            (0..count).map(|_| (self.pick(&names), key_fields + self.rng.usize(1..=value_fields)));
        Reduce { key_fields, ops: ops.collect() }
    }
}
