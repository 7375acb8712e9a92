//! Brings tables to `{env}.ds_<hex>` by renaming them upstream. No file moves.
//!
//! The destination follows from the dataset's id, so a run that was killed between a rename and its record in the Index leaves
//! nothing to remember: the next one finds the table already there.

use icefront_core::access::Permit;
use icefront_core::catalog::Dataset;
use icefront_core::error::{Error, Result};
use icefront_runtime::config::is_env_token;
use icefront_upstream::Presence;

use super::{Finding, Fleet, Progress, Verdict, retried, upstream_path, why};

/// One dataset, with its upstream name as it is and as it is to be.
struct Move {
    from: Permit,
    to: Permit,
}

#[derive(PartialEq, Eq)]
enum Position {
    AtSource,
    AtDestination,
}

impl Move {
    fn finding(&self, verdict: Verdict, topic: &'static str, detail: impl Into<String>) -> Finding {
        Finding::new(verdict, topic, detail).about(&self.from)
    }

    fn destination(&self) -> String {
        upstream_path(self.to.dataset())
    }
}

impl Fleet {
    pub async fn consolidate(
        &self,
        only: Option<&str>,
        env: &str,
        apply: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Finding>> {
        if !is_env_token(env) {
            return Err(Error::bad_request(format!(
                "{env:?} is not an env token: up to 32 of a-z, 0-9, _ and -"
            )));
        }
        let moving = |from: Permit| Move {
            to: self.as_if_in(env, &from),
            from,
        };
        let moves: Vec<_> = self
            .tables(only)?
            .into_iter()
            .filter(|one| !one.dataset().upstream.is_in_env(env))
            .map(moving)
            .collect();

        let mut findings = Vec::new();
        let mut ready = Vec::new();
        for (done, one) in (1..).zip(&moves) {
            match self.locate(one).await {
                Ok(position) => ready.push((one, position)),
                Err(unsure) if unsure.verdict == Verdict::CouldNotTell => {
                    return Ok(vec![Finding {
                        detail: format!("{}. Nothing was moved", unsure.detail),
                        ..unsure
                    }]);
                }
                Err(wrong) => findings.push(wrong),
            }
            progress(done, moves.len() * if apply { 3 } else { 1 });
        }
        if !apply {
            findings.extend(ready.iter().map(|(one, _)| {
                one.finding(
                    Verdict::Planned,
                    "move",
                    format!("to {}", one.destination()),
                )
            }));
            return Ok(findings);
        }

        let mut finished = Vec::new();
        for (one, position) in ready {
            if let Err(stop) = self.make_move(one, position).await {
                findings.push(Finding {
                    detail: format!(
                        "{}. Stopped here; run the same command again to go on",
                        stop.detail
                    ),
                    ..stop
                });
                break;
            }
            finished.push(one);
            progress(moves.len() + finished.len(), 3 * moves.len());
        }
        // What counts is what the upstream says now, not that each call seemed to work.
        for (done, one) in (1..).zip(finished) {
            findings.push(match self.find_patiently(&one.to).await {
                Presence::Present(_) => {
                    one.finding(Verdict::Done, "move", format!("to {}", one.destination()))
                }
                Presence::Absent => one.finding(
                    Verdict::Wrong,
                    "absent",
                    format!(
                        "the Index has it at {}, and it is not there",
                        one.destination()
                    ),
                ),
                Presence::Unknown(_) => one.finding(
                    Verdict::CouldNotTell,
                    "could not ask",
                    format!(
                        "it was moved to {}, and could not be checked",
                        one.destination()
                    ),
                ),
            });
            progress(2 * moves.len() + done, 3 * moves.len());
        }
        Ok(findings)
    }

    async fn locate(&self, one: &Move) -> Result<Position, Finding> {
        match tokio::join!(self.find_patiently(&one.from), self.find_patiently(&one.to)) {
            (Presence::Present(_), Presence::Absent) => Ok(Position::AtSource),
            (Presence::Absent, Presence::Present(_)) => Ok(Position::AtDestination),
            (Presence::Unknown(failure), _) | (_, Presence::Unknown(failure)) => {
                Err(one.finding(Verdict::CouldNotTell, "could not ask", why(failure)))
            }
            (Presence::Absent, _) => Err(one.finding(
                Verdict::Wrong,
                "absent",
                format!("it is neither there nor at {}", one.destination()),
            )),
            (Presence::Present(_), _) => Err(one.finding(
                Verdict::Wrong,
                "destination taken",
                format!("{} exists too", one.destination()),
            )),
        }
    }

    async fn make_move(&self, one: &Move, position: Position) -> Result<(), Finding> {
        let source = upstream_path(one.from.dataset());
        let destination = one.destination();
        if position == Position::AtSource {
            self.rename_upstream(one, &one.from, &one.to, Position::AtDestination)
                .await
                .map_err(|stop| {
                    let detail =
                        format!("{}, when renaming {source} to {destination}", stop.detail);
                    Finding { detail, ..stop }
                })?;
        }
        let id = one.from.dataset().id;
        let upstream = &one.to.dataset().upstream;
        let recorded = self.system.change("consolidate", |snapshot| {
            let moved = snapshot.dataset(id).map(|now| Dataset {
                upstream: upstream.clone(),
                ..Dataset::clone(now)
            });
            Ok(moved.map_or((Vec::new(), false), |moved| (vec![moved.into()], true)))
        });
        let cause = match recorded.await {
            Ok(true) => return Ok(()),
            Ok(false) => "the dataset was purged meanwhile".to_owned(),
            Err(error) => error.message,
        };
        let stranded = |verdict, why: &str| {
            let detail = format!(
                "the table is at {destination} and its pin may still be {source}: {cause}; {why}"
            );
            one.finding(verdict, "stranded", detail)
        };
        // A name whose write failed may have been stored all the same, and undoing the rename would then strand it.
        if self.index.refresh().await.is_err() {
            return Err(stranded(Verdict::CouldNotTell, "the Index cannot say"));
        }
        if self
            .system
            .snapshot()
            .dataset(id)
            .is_some_and(|now| upstream_path(now) == destination)
        {
            return Ok(());
        }
        match self
            .rename_upstream(one, &one.to, &one.from, Position::AtSource)
            .await
        {
            Ok(()) => Err(one.finding(
                Verdict::Wrong,
                "undone",
                format!(
                    "its new upstream name could not be stored, so it was renamed back: {cause}"
                ),
            )),
            Err(stop) => Err(stranded(
                Verdict::Wrong,
                &format!("renaming it back failed too: {}", stop.detail),
            )),
        }
    }

    /// A rename whose answer was lost is refused when it is sent again, so the upstream is asked where the table is.
    async fn rename_upstream(
        &self,
        one: &Move,
        from: &Permit,
        to: &Permit,
        goal: Position,
    ) -> Result<(), Finding> {
        let rename = || async {
            match self.upstream.rename(from, to).await {
                Err(failure) if failure.refused_with() == Some(404) => {
                    self.upstream.create_namespace(to).await?;
                }
                other => return other,
            }
            self.upstream.rename(from, to).await
        };
        let Err(failure) = retried(rename).await else {
            return Ok(());
        };
        match (self.locate(one).await?, failure.refused_with()) {
            (position, _) if position == goal => Ok(()),
            (_, Some(_)) => Err(one.finding(Verdict::Wrong, "refused", why(failure))),
            (_, None) => Err(one.finding(Verdict::CouldNotTell, "could not ask", why(failure))),
        }
    }
}
