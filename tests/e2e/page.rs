//! `--report`, as a file and as a browser shows it.

use rustix::process::{Pid, Signal, kill_process};

use crate::shell::{Shell, wait_until};

const MARKUP: &str =
    "<img src=x onerror=document.title=1></td></pre><script>document.title=1</script>&amp;";

fn has_status(shell: &Shell, status: &str) -> bool {
    let page = std::fs::read_to_string(shell.path("page.html")).unwrap_or_default();
    page.contains(&format!("class=\"{status}\">{status}<"))
}

/// A job whose name, file, key, status, counter and standard error all hold markup.
fn hostile_job() -> Shell {
    let shell = Shell::new();
    shell
        .write(&format!("logs/{}", MARKUP.replace('/', "|")), format!("{MARKUP}\t30\nplain\t10\n"));
    let mapper = "'cat; printf \"%s\\n\" \"said $M\" \"reporter:status:$M\" \"reporter:counter:$M,$M,1\" >&2; [ ${mapreduce_task_attempt_id##*_} = 1 ]'";
    shell.both(&format!("export M='{MARKUP}'; mr-run --name \"$M\" --map-exec {mapper} --retries 1 --reduce sum -R 2 --output-dir out --report page.html logs"));
    shell
}

#[test]
fn users_text_is_escaped() {
    let page = hostile_job().read("page.html").to_string();
    assert!(
        !page.contains("<img") && !page.contains("<script") && !page.contains("http:"),
        "{page}"
    );
    assert!(page.matches("&lt;img src=x").count() >= 9, "{page}");
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_shows_it_as_text() {
    let shell = hostile_job();
    let sandbox = if rustix::process::geteuid().is_root() { "--no-sandbox" } else { "" };
    let dom = shell.ok(&format!(
        "chromium --headless {sandbox} --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
         --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --dump-dom \"file://$PWD/page.html\" 2> /dev/null"
    )).to_string();
    let text = MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    assert!(!dom.contains("<img") && !dom.contains("<script"), "{dom}");
    assert!(dom.contains(&format!("<title>{text}: succeeded</title>")), "{dom}");
    let section = |id: &str| {
        dom.split_once(&format!("id=\"{id}\""))
            .unwrap_or_else(|| panic!("no {id}"))
            .1
            .split("<h2>")
            .next()
            .unwrap()
    };
    for id in ["failures", "top", "tasks", "counters"] {
        assert!(section(id).contains(&text), "{id}: {dom}");
    }
    assert!(section("inputs").contains(&text.replace('/', "|")));
    assert!(section("top").contains("width: 100.00%") && section("top").contains("width: 33.33%"));
    assert!(section("tasks").contains("bar failed") && section("tasks").contains("map 0, retry 1"));
    assert_eq!(section("partitions").matches("<tr>").count(), 2);
    assert_eq!(section("progress").matches(">100%<").count(), 2);
}

#[test]
fn it_is_refreshed_while_the_job_runs_and_tells_how_that_ended() {
    let shell = Shell::with("a\n");
    let job =
        "mr-run --report page.html --map-exec 'echo reporter:status:halfway >&2; sleep 600' in";
    let mut running = shell.start(&format!("exec {job}"));
    wait_until("the status shows", || {
        has_status(&shell, "running") && shell.read("page.html").to_string().contains("halfway")
    });
    assert!(shell.read("page.html").to_string().contains("http-equiv=\"refresh\""));
    shell.fails(job, &["another run"]);
    kill_process(Pid::from_child(&running.0), Signal::TERM).unwrap();
    running.0.wait().unwrap();
    assert!(has_status(&shell, "interrupted"));

    shell.fails("mr-run --report page.html absent", &["cannot read absent"]);
    assert!(
        has_status(&shell, "failed")
            && shell.read("page.html").to_string().contains("cannot read absent")
    );
    assert_eq!(shell.ok("mr-run --report page.html --reduce count ."), "a\t1\n");
    assert!(
        has_status(&shell, "succeeded") && !shell.read("page.html").to_string().contains("refresh")
    );
    assert_eq!(shell.files(), ["in", "page.html"]);
}

#[test]
fn it_may_not_replace_an_input() {
    let shell = Shell::with("a\n");
    shell.fails("mr-run --report in in", &["in is an input"]);
    assert_eq!(shell.read("in"), "a\n");
}

/// Returns the label of each row in the page's table with this `id`.
fn labels(shell: &Shell, id: &str) -> Vec<String> {
    let page = shell.read("page.html").to_string();
    let table =
        page.split_once(&format!("<table id=\"{id}\">")).unwrap_or_else(|| panic!("no {id}")).1;
    let rows = table.split("</table>").next().unwrap().split("<th scope=\"row\">").skip(1);
    rows.map(|row| row.split('<').next().unwrap().trim().to_owned()).collect()
}

#[test]
fn it_shows_the_twenty_top_keys_and_the_steps_and_partitions() {
    let shell =
        Shell::with(String::from_iter((0..30).map(|key| format!("k{key:02}\t{}\n", key / 2))));
    let pairs =
        (5..15).rev().map(|value| [2 * value, 2 * value + 1].map(|key| format!("k{key:02}")));
    let top = Vec::from_iter(pairs.flatten());

    shell.ok("mr-run --tsv --reduce sum -R 3 --output-dir out --report page.html in");
    assert_eq!(labels(&shell, "top"), top);
    assert_eq!(labels(&shell, "tasks"), ["map", "reduce"]);
    let page = shell.read("page.html").to_string();
    for part in 0..3 {
        let size = shell.read(&format!("out/part-0000{part}")).len();
        assert!(page.contains(&format!(">{size} bytes<")), "{size}: {page}");
    }

    shell.ok("mr-run --tsv --reduce-exec cat --report page.html in");
    assert_eq!(labels(&shell, "top"), top);
}
