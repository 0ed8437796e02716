use crate::shell::{Shell, piped};

#[test]
fn without_a_reduce_step_it_only_maps() {
    let shell = Shell::with("b 1\na 2\n");
    assert_eq!(shell.ok("mr-run -e '$2, $1' in"), "1\tb\n2\ta\n");
    shell.ok("mr-run -e '$1' --output-dir new/out in");
    assert_eq!(shell.read("new/out/part-00000"), "b\t1\na\t1\n");
    shell.fails("mr-run --top 3 in", &["need --reduce"]);
}

#[test]
fn ops_address_the_mapped_record() {
    let input = "a,x,1\na,y,2\na,x,3\n";
    assert_eq!(
        piped(input, "mr-run -d , -e '$2, $1, $3 * 2' -K 2 --reduce count,sum --top 1"),
        "x\ta\t2\t8\n"
    );
    assert_eq!(piped(input, "mr-run -d , --reduce max:3"), "a\t3\n");
    assert_eq!(piped(input, "mr-run -d , -e '$3' -K 0 --reduce sum"), "6\n");
}

#[test]
fn an_emitted_field_that_nothing_uses_suggests_a_longer_key() {
    Shell::with("a b\n").fails("mr-run -e '$1, $2' --reduce count in", &["field 2 of -e", "-K 2"]);
}

#[test]
fn a_bad_value_names_the_input_line_and_takes_the_whole_line_with_it() {
    let shell = Shell::with("a 1\nb x\n");
    let job = "mr-run -e '$1, $2' -e '\"total\", 1' --reduce sum in";
    shell.fails(job, &["mr-run: in:2: field 2: 'x' is not a number, in the line 'b x'"]);
    assert_eq!(shell.both(&format!("{job} --bad-file bad")).0, "a\t1\ntotal\t1\n");
    assert_eq!(shell.read("bad"), "b x\n");
}
