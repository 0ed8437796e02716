use crate::shell::{Shell, compress, piped};

#[test]
fn never_fuses_two_files_lines() {
    let shell = Shell::with("a\n\nb");
    shell.write("more.gz", compress("gz", b"c\r\nd"));
    assert_eq!(shell.ok("echo e | mr-split in more.gz - in"), "a\n\nb\nc\nd\ne\na\n\nb\n");
}

#[test]
fn offsets_are_within_each_file() {
    let shell = Shell::with("\u{feff}ab\r\n\r\nc\n");
    shell.write("more.gz", compress("gz", b"xy\nz\n"));
    for blocks in ["", "--block-size 2"] {
        assert_eq!(
            shell.ok(&format!("mr-split --offsets {blocks} in more.gz")),
            "0\tab\n7\t\n9\tc\n0\txy\n3\tz\n"
        );
    }
}

#[test]
fn a_carriage_return_that_is_data_survives_any_number_of_stages() {
    assert_eq!(piped("a\rb\nc\r\r\n", "mr-split | mr-sort | mr-map | mr-map --tsv"), "a␍b\nc␍\n");
}

#[test]
fn passes_a_line_on_while_its_input_stays_open() {
    let shell = Shell::new();
    let mut running = shell.start("mr-split | mr-map --words");
    running.send("a\nunfinished");
    assert_eq!(running.first_line(), "a\t1\n");
}
