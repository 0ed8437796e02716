//! Completions, each under the path at which its shell looks for it in `share/`.

use clap_complete::{Shell, generate};
use mrtools_hadoop::streaming::{OPTIONS, OptionSpec};

use crate::{Files, commands};

const SHELLS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/@"),
    (Shell::Zsh, "zsh/site-functions/_@"),
    (Shell::Fish, "fish/vendor_completions.d/@.fish"),
];

pub fn all() -> Files {
    let mut files = Files::new();
    for (shell, place) in SHELLS {
        for mut command in commands() {
            let name = command.get_name().to_owned();
            let mut script = Vec::new();
            generate(shell, &mut command, &name, &mut script);
            files.push((place.replace('@', &name).into(), script));
        }
        files.push((place.replace('@', "mr-streaming").into(), streaming(shell).into()));
    }
    files
}

/// Its long options have one dash, which `clap_complete` cannot write.
fn streaming(shell: Shell) -> String {
    let each = |line: fn(&OptionSpec, String) -> String| {
        let help = |option: &OptionSpec| option.help.replace('\'', r"'\''");
        OPTIONS.iter().map(|option| line(option, help(option))).collect::<String>()
    };
    match shell {
        Shell::Bash => {
            let words = each(|option, _| format!("-{} ", option.name));
            format!("complete -o default -W '{words}' mr-streaming\n")
        }
        Shell::Zsh => {
            let lines = each(|option, help| {
                let value = if option.value.is_empty() { "" } else { ":value:_files" };
                let help = help.replace('[', r"\[").replace(']', r"\]");
                format!(" \\\n    '*-{}[{help}]{value}'", option.name)
            });
            format!("#compdef mr-streaming\n_arguments{lines}\n")
        }
        _ => each(|option, help| {
            let value = if option.value.is_empty() { "" } else { " -r" };
            format!("complete -c mr-streaming -o {}{value} -d '{help}'\n", option.name)
        }),
    }
}
