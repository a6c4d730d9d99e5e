//! Writes man pages and shell completions under a `share` folder, from the tools' own options.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use clap_complete::Shell;

fn main() -> Result<()> {
    let share = PathBuf::from(env::args_os().nth(1).context("usage: manuals SHARE_FOLDER")?);
    let create = |path: String| {
        let path = share.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&share)).and_then(|()| fs::File::create(path))
    };
    for mut command in graphdef_tools::tools::commands() {
        let name = command.get_name().to_owned();
        clap_mangen::Man::new(command.clone())
            .render(&mut create(format!("man/man1/{name}.1"))?)?;
        for (shell, path) in [
            (Shell::Bash, format!("bash-completion/completions/{name}")),
            (Shell::Zsh, format!("zsh/site-functions/_{name}")),
            (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
        ] {
            clap_complete::generate(shell, &mut command, &name, &mut create(path)?);
        }
    }
    Ok(())
}
