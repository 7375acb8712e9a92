//! `consolidate` renames tables upstream to `{env}.ds_<hex>`. No file moves.
//!
//! The destination follows from the dataset's id. So a run that is killed between a rename and its
//! record in the Index needs to remember nothing: the next run finds the table already there.

use icefront_core::access::Permit;
use icefront_core::catalog::Dataset;
use icefront_core::error::{Error, Result};
use icefront_runtime::config::is_plain_name;
use icefront_upstream::Presence;

use super::upstream_names::upstream_path;
use super::{Finding, Fleet, Progress, Verdict, failure_text, with_retries};

/// One dataset, with its upstream name as it is and as it is to be.
struct Move {
    from: Permit,
    to: Permit,
}

/// Which of a move's two names the table has in the upstream.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    AtSource,
    AtDestination,
}

impl Move {
    fn source(&self) -> String {
        upstream_path(self.from.dataset())
    }

    fn destination(&self) -> String {
        upstream_path(self.to.dataset())
    }

    fn finding(&self, verdict: Verdict, topic: &'static str, detail: impl Into<String>) -> Finding {
        Finding::new(verdict, topic, detail).about(&self.from)
    }

    /// The finding that this move is planned, or is done.
    fn report(&self, verdict: Verdict) -> Finding {
        self.finding(verdict, "move", format!("to {}", self.destination()))
    }

    fn could_not_ask(&self, detail: String) -> Finding {
        Finding::could_not_ask(detail).about(&self.from)
    }
}

impl Fleet {
    /// Brings the tables of one workspace, or of all, into `env`. It makes three passes: it locates
    /// every table, then moves each, and then verifies each. Without `apply` it only locates them.
    pub(crate) async fn consolidate(
        &self,
        workspace: Option<&str>,
        env: &str,
        apply: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Finding>> {
        if !is_plain_name(env) {
            return Err(Error::bad_request(format!(
                "{env:?} is not an env token: up to 32 of a-z, 0-9, _ and -"
            )));
        }
        let mut moves = Vec::new();
        for from in self.datasets_with_tables(workspace)? {
            if !from.dataset().upstream.is_in_env(env) {
                let to = self.permit_in_env(env, &from);
                moves.push(Move { from, to });
            }
        }
        let passes = if apply { 3 } else { 1 };
        let total_steps = passes * moves.len();

        let mut findings = Vec::new();
        let mut located = Vec::new();
        for (done, table) in (1..).zip(&moves) {
            match self.locate(table).await {
                Ok(position) => located.push((table, position)),
                Err(finding) if finding.verdict == Verdict::CouldNotTell => {
                    return Ok(vec![finding.followed_by(". Nothing was moved")]);
                }
                Err(finding) => findings.push(finding),
            }
            progress(done, total_steps);
        }
        if !apply {
            findings.extend(
                located
                    .iter()
                    .map(|(table, _)| table.report(Verdict::Planned)),
            );
            return Ok(findings);
        }

        let mut finished = Vec::new();
        for (table, position) in located {
            if let Err(finding) = self.make_move(table, position).await {
                let advice = ". Stopped here; run the same command again to go on";
                findings.push(finding.followed_by(advice));
                break;
            }
            finished.push(table);
            progress(moves.len() + finished.len(), total_steps);
        }

        // What counts is what the upstream says now, not that each call seemed to work.
        for (done, table) in (1..).zip(finished) {
            findings.push(self.verify_move(table).await);
            progress(2 * moves.len() + done, total_steps);
        }
        Ok(findings)
    }

    /// Asks the upstream for both of a move's names. Exactly one of them must exist.
    async fn locate(&self, table: &Move) -> Result<Position, Finding> {
        let answers = tokio::join!(
            self.load_with_retries(&table.from),
            self.load_with_retries(&table.to)
        );
        match answers {
            (Presence::Present(_), Presence::Absent) => Ok(Position::AtSource),
            (Presence::Absent, Presence::Present(_)) => Ok(Position::AtDestination),
            (Presence::Unknown(failure), _) | (_, Presence::Unknown(failure)) => {
                Err(table.could_not_ask(failure_text(failure)))
            }
            (Presence::Absent, Presence::Absent) => {
                let detail = format!("it is neither there nor at {}", table.destination());
                Err(table.finding(Verdict::Wrong, "absent", detail))
            }
            (Presence::Present(_), Presence::Present(_)) => {
                let detail = format!("{} exists too", table.destination());
                Err(table.finding(Verdict::Wrong, "destination taken", detail))
            }
        }
    }

    async fn verify_move(&self, table: &Move) -> Finding {
        let destination = table.destination();
        match self.load_with_retries(&table.to).await {
            Presence::Present(_) => table.report(Verdict::Done),
            Presence::Absent => {
                let detail = format!("the Index has it at {destination}, and it is not there");
                table.finding(Verdict::Wrong, "absent", detail)
            }
            Presence::Unknown(_) => table.could_not_ask(format!(
                "it was moved to {destination}, and could not be checked"
            )),
        }
    }

    /// Renames a table upstream, unless an earlier run did, and then stores its new upstream name.
    async fn make_move(&self, table: &Move, position: Position) -> Result<(), Finding> {
        if position == Position::AtSource
            && let Err(finding) = self.rename_upstream(table, Position::AtDestination).await
        {
            let step = format!(
                ", when renaming {} to {}",
                table.source(),
                table.destination()
            );
            return Err(finding.followed_by(&step));
        }

        let cause = match self.store_upstream_name(table.to.dataset()).await {
            Ok(true) => return Ok(()),
            Ok(false) => "the dataset was purged meanwhile".to_owned(),
            Err(error) => error.message,
        };
        self.undo_unless_stored(table, &cause).await
    }

    /// Stores the upstream name that `moved` has. Returns false if the dataset no longer exists.
    async fn store_upstream_name(&self, moved: &Dataset) -> Result<bool> {
        let stored = self.system.change("consolidate", |snapshot| {
            let Some(current) = snapshot.dataset(moved.id) else {
                return Ok((Vec::new(), false));
            };
            let next = Dataset {
                upstream: moved.upstream.clone(),
                ..Dataset::clone(current)
            };
            Ok((vec![next.into()], true))
        });
        stored.await
    }

    /// Renames a table back, after the write of its new name has failed because of `cause`.
    /// Succeeds only if that name turns out to be stored after all.
    async fn undo_unless_stored(&self, table: &Move, cause: &str) -> Result<(), Finding> {
        let source = table.source();
        let destination = table.destination();
        let stranded = |verdict, reason: &str| {
            let detail = format!(
                "the table is at {destination} and its pin may still be {source}: {cause}; {reason}"
            );
            table.finding(verdict, "stranded", detail)
        };

        // A write that failed may have been stored all the same. Undoing the rename would then
        // leave the Index with a name that the upstream does not have.
        if self.index.refresh().await.is_err() {
            return Err(stranded(Verdict::CouldNotTell, "the Index cannot say"));
        }
        let is_stored = self
            .system
            .snapshot()
            .dataset(table.from.dataset().id)
            .is_some_and(|current| upstream_path(current) == destination);
        if is_stored {
            return Ok(());
        }

        if let Err(finding) = self.rename_upstream(table, Position::AtSource).await {
            let reason = format!("renaming it back failed too: {}", finding.detail);
            return Err(stranded(Verdict::Wrong, &reason));
        }
        let detail =
            format!("its new upstream name could not be stored, so it was renamed back: {cause}");
        Err(table.finding(Verdict::Wrong, "undone", detail))
    }

    /// Renames a table upstream so that it is at `goal`, and makes the namespace if that is
    /// missing.
    async fn rename_upstream(&self, table: &Move, goal: Position) -> Result<(), Finding> {
        let (from, to) = match goal {
            Position::AtDestination => (&table.from, &table.to),
            Position::AtSource => (&table.to, &table.from),
        };
        let rename = || async {
            match self.upstream.rename(from, to).await {
                Err(failure) if failure.refusal_status() == Some(404) => {
                    self.upstream.create_namespace(to).await?;
                    self.upstream.rename(from, to).await
                }
                outcome => outcome,
            }
        };
        let Err(failure) = with_retries(rename).await else {
            return Ok(());
        };

        // A rename whose answer was lost is refused when it is sent again, so ask where the table
        // is.
        if self.locate(table).await? == goal {
            Ok(())
        } else if failure.refusal_status().is_some() {
            Err(table.finding(Verdict::Wrong, "refused", failure_text(failure)))
        } else {
            Err(table.could_not_ask(failure_text(failure)))
        }
    }
}
