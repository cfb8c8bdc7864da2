//! Follows a page of the manual as its reader would: saves its manifests, and runs its commands.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::cloud::Principal;
use crate::wait::until;
use crate::{Process, Sandbox, Tool};

/// For one block of commands.
const LIMIT: Duration = Duration::from_secs(300);

pub struct Guide<'a> {
    page: String,
    sandbox: &'a Sandbox,
    variables: Vec<(&'static str, OsString)>,
    left_out: Vec<&'static str>,
}

struct Block<'a> {
    language: &'a str,
    text: &'a str,
}

impl<'a> Guide<'a> {
    /// The reader has a copy of the project's `examples/apps.yaml`, and a kube context named after each cluster.
    pub fn open(project: &Path, page: &str, clusters: &[&'a Sandbox]) -> Result<Self> {
        let sandbox = clusters.first().context("a guide needs a cluster")?;
        let page = fs::read_to_string(project.join(page)).with_context(|| format!("cannot read {page}"))?;
        let guide = Self { page, sandbox, variables: Vec::new(), left_out: Vec::new() };
        guide.save("examples/apps.yaml", &fs::read_to_string(project.join("examples/apps.yaml"))?)?;
        let kubeconfig = guide.save("kubeconfig", &kubeconfig(clusters)?.to_string())?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = [Tool::Kubectl.path()?.with_file_name("")].into_iter().chain(env::split_paths(&inherited));
        Ok(guide.env("KUBECONFIG", kubeconfig).env("PATH", env::join_paths(folders)?))
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    /// Passes over the blocks that run this program. The caller does their work in another way.
    pub fn without(mut self, program: &'static str) -> Self {
        self.left_out.push(program);
        self
    }

    /// Writes a file into the reader's folder.
    pub fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder().join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(&path, text)?;
        Ok(path)
    }

    /// Takes the blocks between a heading and the next one. A manifest's first line, such as `# web.yaml`, names its file.
    pub fn follow(&self, heading: &str) -> Result<()> {
        for Block { language, text } in blocks(&self.page, heading)? {
            match (language, text.lines().next().and_then(|line| line.strip_prefix("# "))) {
                ("yaml", Some(name)) => drop(self.save(name, text)?),
                ("sh", _) if text.split([' ', '\n', '(']).any(|word| self.left_out.contains(&word)) => {}
                ("sh", _) => drop(self.run(text)?),
                _ => bail!("a block under {heading:?} is neither commands nor a named manifest"),
            }
        }
        Ok(())
    }

    /// The blocks under a heading, as one text.
    pub fn text(&self, heading: &str) -> Result<String> {
        Ok(blocks(&self.page, heading)?.iter().map(|block| block.text).collect())
    }

    /// Runs commands in the reader's folder until one fails, and returns what they printed.
    pub fn run(&self, commands: &str) -> Result<String> {
        let mut shell = self.sandbox.command("/bin/sh", Principal::Owner);
        shell.args(["-ec", commands]).current_dir(self.folder()).envs(self.variables.clone());
        let process = Process::spawn(&mut shell, &self.save("output", "")?)?;
        let status = until(&format!("the end of\n{commands}"), LIMIT, || process.exit_status())?;
        ensure!(status.success(), "{commands}\nended with {status}:\n{}", process.log());
        Ok(process.log())
    }

    fn folder(&self) -> PathBuf {
        self.sandbox.dir().join("reader")
    }
}

fn blocks<'a>(page: &'a str, heading: &str) -> Result<Vec<Block<'a>>> {
    let mut blocks = Vec::new();
    let mut current = "";
    let mut parts = page.split("```");
    while let Some((prose, code)) = parts.next().zip(parts.next()) {
        let last_heading = prose.lines().rfind(|line| line.starts_with('#'));
        current = last_heading.map_or(current, |line| line.trim_start_matches(['#', ' ']));
        if current == heading {
            blocks.extend(code.split_once('\n').map(|(language, text)| Block { language, text }));
        }
    }
    ensure!(!blocks.is_empty(), "the page has no block under the heading {heading:?}");
    Ok(blocks)
}

/// The first cluster's context is the current one.
fn kubeconfig(clusters: &[&Sandbox]) -> Result<Value> {
    let (mut servers, mut users, mut contexts) = (Vec::new(), Vec::new(), Vec::new());
    for sandbox in clusters {
        let own: Value = serde_json::from_slice(&fs::read(sandbox.kubeconfig())?)?;
        let name = &sandbox.cluster;
        servers.push(json!({"name": name, "cluster": own["clusters"][0]["cluster"]}));
        users.push(json!({"name": name, "user": own["users"][0]["user"]}));
        contexts.push(json!({"name": name, "context": {"cluster": name, "user": name}}));
    }
    Ok(json!({
        "apiVersion": "v1", "kind": "Config", "current-context": contexts[0]["name"],
        "clusters": servers, "users": users, "contexts": contexts,
    }))
}
