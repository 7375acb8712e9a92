//! Lists what a binary offers its users, by asking it. The same code records a release and checks later builds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use super::openapi::{JSON, operations, resolve};
use super::{Client, process};

/// How many names deep fields are listed: as far as those of a dataset in the tree. It ends recursion at the same
/// place however the document divides its schemas.
const DEPTH: usize = 4;

/// A list of subjects, such as commands, each with the words that it offers. As text, it has a line
/// `subject: word word` for each.
#[derive(Default)]
pub struct Surface(BTreeMap<String, BTreeSet<String>>);

impl Surface {
    fn add(&mut self, subject: &str, word: &str) {
        self.0
            .entry(subject.to_owned())
            .or_default()
            .insert(word.to_owned());
    }

    /// Returns what the text of an earlier surface has and this one does not, each as `subject:
    /// word`.
    pub fn lacks(&self, earlier: &str) -> Vec<String> {
        let lacking = earlier.lines().flat_map(|line| {
            let (subject, words) = line.split_once(": ").unwrap();
            let lacking = words
                .split(' ')
                .filter(move |word| !self.0.get(subject).is_some_and(|has| has.contains(*word)));
            lacking.map(move |word| format!("{subject}: {word}"))
        });
        lacking.collect()
    }
}

impl fmt::Display for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(subject, words)| {
            writeln!(
                f,
                "{subject}: {}",
                words
                    .iter()
                    .map(String::as_str)
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        })
    }
}

/// Whether a route such as `GET /ui/{file}` is there. With no token, one that needs one is refused and does nothing.
pub async fn serves(base: &str, route: &str) -> bool {
    let (verb, template) = route.split_once(' ').unwrap();
    let status = Client::anonymous(base)
        .send(verb, &filled(template, "app.js"), "")
        .await
        .status;
    [200, 400, 401].contains(&status)
}

fn filled(template: &str, with: &str) -> String {
    template
        .split('/')
        .map(|part| if part.starts_with('{') { with } else { part })
        .collect::<Vec<_>>()
        .join("/")
}

/// Lists each operation's query parameters, request fields, statuses and answer fields.
pub fn admin_api(document: &Value) -> Surface {
    let mut listing = Surface::default();
    for (verb, path, operation) in operations(document) {
        let route = format!(
            "{verb} {}",
            filled(path, "*").replace("/api/v1/workspaces/*", "@")
        );
        let parameters =
            [&document["paths"][path], operation].map(|level| level["parameters"].as_array());
        for parameter in parameters
            .into_iter()
            .flatten()
            .flatten()
            .map(|one| resolve(document, one))
        {
            if parameter["in"] == "query" {
                listing.add(
                    &format!("{route} query"),
                    parameter["name"].as_str().unwrap(),
                );
            }
        }
        let mut bodies = vec![("request", &operation["requestBody"])];
        for (status, response) in operation["responses"].as_object().unwrap() {
            listing.add(&format!("{route} answers"), status);
            bodies.push((status, response));
        }
        for (name, body) in bodies {
            let schema = &resolve(document, body)["content"][JSON]["schema"];
            list_fields(
                document,
                schema,
                (&format!("{route} {name} $"), DEPTH),
                &mut listing,
            );
        }
    }
    listing
}

/// Lists a schema's fields. It ignores `type`, so it does not matter how a schema says that a value
/// may be null.
fn list_fields(
    document: &Value,
    schema: &Value,
    (at, depth): (&str, usize),
    listing: &mut Surface,
) {
    if depth == 0 {
        return;
    }
    let referred = schema.get("$ref").map(|_| resolve(document, schema));
    let branches = ["allOf", "anyOf", "oneOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten();
    for part in branches.chain(referred) {
        list_fields(document, part, (at, depth), listing);
    }
    if let Some(items) = schema.get("items") {
        list_fields(document, items, (&format!("{at}[]"), depth), listing);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        listing.add(at, name);
        list_fields(
            document,
            field,
            (&format!("{at}.{name}"), depth - 1),
            listing,
        );
    }
}

/// Lists each command's subcommands, aliases, flags and variables, from its help.
pub async fn commands() -> Surface {
    let mut listing = Surface::default();
    let mut unread = vec!["icefront".to_owned()];
    while let Some(name) = unread.pop() {
        let mut command = process::command(&[]);
        command.args(name.split(' ').skip(1)).arg("--help");
        let (succeeded, help, errors) = process::finish(command).await;
        assert!(succeeded, "{name}: {errors}");
        for subcommand in subcommands(&help) {
            listing.add(&name, subcommand);
            unread.push(format!("{name} {subcommand}"));
        }
        for option in options(&help) {
            listing.add(&name, &option);
        }
    }
    listing
}

fn aliases(line: &str) -> impl Iterator<Item = &str> {
    let list = line
        .split_once("[alias")
        .and_then(|(_, rest)| rest.split_once(": ")?.1.split(']').next());
    list.into_iter().flat_map(|list| list.split(", "))
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let lines = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = lines.flat_map(|line| line.split(' ').nth(2).into_iter().chain(aliases(line)));
    names.filter(|name| !["", "help"].contains(name))
}

/// Lists the options in a command's help: `--flag`, `--flag=$VARIABLE` for one that a variable
/// sets, and `$VARIABLE` for a variable with no flag.
fn options(help: &str) -> Vec<String> {
    let mut options = Vec::new();
    let mut flag = "";
    for line in help.lines() {
        let words = line.split([' ', ',']).filter(|word| !word.is_empty());
        let flags = words.take_while(|word| word.starts_with('-') && word.len() > 1);
        for name in flags {
            options.push(name.to_owned());
            flag = name;
        }
        options.extend(
            aliases(line)
                .filter(|alias| alias.starts_with('-'))
                .map(str::to_owned),
        );
        for (at, _) in line
            .match_indices("ICEFRONT_")
            .filter(|(at, _)| !line[*at..].starts_with("ICEFRONT__"))
        {
            let variable = line[at..]
                .split(|c: char| !c.is_ascii_uppercase() && c != '_')
                .next()
                .unwrap();
            let sets_flag = line[..at].ends_with("[env: ");
            options.push(if sets_flag {
                format!("{flag}=${variable}")
            } else {
                format!("${variable}")
            });
        }
    }
    options
}

/// Lists each metric's type, and its labels as `{label}`.
pub async fn metrics(gateway: &Client) -> Surface {
    let mut listing = Surface::default();
    let scrape = gateway.get("/metrics").await.text;
    let mut name = "";
    for line in scrape.lines().filter(|line| !line.starts_with("# HELP")) {
        if let Some((family, kind)) = line
            .strip_prefix("# TYPE ")
            .and_then(|rest| rest.split_once(' '))
        {
            listing.add(family, kind);
            name = family;
        }
        for (label, _) in line
            .split(['{', ','])
            .filter_map(|pair| pair.split_once("=\""))
        {
            listing.add(name, &format!("{{{label}}}"));
        }
    }
    listing
}

/// Returns why `serve` refuses this config file and these variables, if it does. With one setting
/// it never starts, so they count as accepted if it complains of another that is missing.
pub async fn refusal(file: &str, variables: &[(String, String)]) -> Option<String> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("icefront.toml"), file).unwrap();
    // For the settings that name a file.
    std::fs::write(dir.path().join("word"), "word").unwrap();
    let mut command = process::command(variables);
    command
        .args(["serve", "--config", "icefront.toml"])
        .current_dir(dir.path());
    if !variables.iter().any(|(key, _)| key == "log.format") {
        // It would hide the file's own value.
        command.env_remove("ICEFRONT__LOG__FORMAT");
    }
    Some(process::finish(command).await.2).filter(|errors| !errors.contains("` is not set"))
}
