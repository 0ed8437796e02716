//! What cron gives a job, and what people call their files.

use super::{all_jobs, with_records};
use crate::shell::{Shell, quoted};

#[test]
fn no_environment_no_terminal_and_any_locale() {
    let shell = with_records(3000);
    shell.ok("printf 'z\\303\\251\\t1.5\\nz\\351\\t2.5\\n' >> in");
    for job in all_jobs() {
        let (command, arguments) = job.split_once(' ').unwrap();
        let job = format!("\"$(command -v {command})\" {arguments}");
        shell.succeeds_alike(&job, "setsid -w env -i @ < /dev/null");
        shell
            .succeeds_alike(&job, "LC_ALL=tr_TR.ISO-8859-9 LANG=de_DE.UTF-8 TZ=Asia/Tokyo TERM= @");
    }
}

#[test]
fn an_empty_tmpdir_means_the_usual_one() {
    let shell = with_records(20_000);
    shell.ok("mkdir -m 500 closed");
    let job = format!("cd closed; TMPDIR= {} mr-sort -S 32K ../in", super::without_privilege());
    assert!(shell.ok(&job) == shell.read("in"));
}

#[test]
fn files_may_have_any_name() {
    let long = "n".repeat(250);
    for name in
        ["a b", "new\nline", "it's \"$(touch hacked)\"", "-dash", "tab\t*", "\u{1b}[31m", &long]
    {
        let shell = Shell::new();
        let word = quoted(name);
        shell.write(name, "k\t1\n");
        for job in [
            format!("mr-sort --output={word} -- {word}; mr-split -- {word}"),
            format!("mr-reduce -- sum {word}"),
            format!("mr-join --semi -- {word} {word}"),
            format!("mr-map --exec 'cat -- \"$mapreduce_map_input_file\"' -- {word}"),
            format!(
                "mkdir d; cd d; mr-run --cache={word}c --report={word}r --output-dir={word} ../{word}; mr-split ./{word}"
            ),
            format!(
                "mkdir e; cp -- {word} e; mr-streaming -input e -mapper cat -output f 2> log; cat f/p*"
            ),
        ] {
            assert_eq!(shell.ok(&job), "k\t1\n", "{job}");
        }
        let said = shell.fails(&format!("mr-reduce -- sum:1 {word}"), &["not a number"]);
        assert!(said.lines().count() == 2 && !said.contains(['\u{1b}', '\t']), "{said}");
        assert_eq!(shell.ok("find . -name hacked"), "");
    }
}
