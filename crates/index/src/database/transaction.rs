//! A transaction, in which each call takes one round trip.

use std::ops::ControlFlow;
use std::time::Duration;

use sqlx::Either;

use super::batch::{Answer, Mode, Visit};
use super::pool::Session;
use crate::sql::{Query, Row, query};

/// A transaction, which begins with its first statements. Dropping it changes nothing.
pub struct Transaction {
    session: Session,
    mode: Mode,
    /// How long the database may spend on each statement.
    limit: Duration,
}

impl Transaction {
    pub(super) fn new(session: Session, mode: Mode, limit: Duration) -> Self {
        Self {
            session,
            mode,
            limit,
        }
    }

    /// Gives each statement this long, in place of `index.timeout`. Call it before any is run.
    pub fn with_limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Returns what must go before the next statements.
    fn opening(&mut self) -> Vec<Query> {
        if self.session.in_transaction {
            return Vec::new();
        }
        self.session.in_transaction = self.mode != Mode::Single;
        self.session.driver().opening(self.mode, self.limit)
    }

    /// Runs statements in their order, and returns an answer for each.
    pub async fn run(&mut self, statements: Vec<Query>) -> sqlx::Result<Vec<Answer>> {
        let mut batch = self.opening();
        let skipped = batch.len();
        batch.extend(statements);

        let mut answers = Vec::with_capacity(batch.len());
        let mut rows = Vec::new();
        let collect = &mut |part| {
            match part {
                Either::Right(row) => rows.push(row),
                Either::Left(changed) => answers.push(Answer {
                    changed,
                    rows: std::mem::take(&mut rows),
                }),
            }
            Ok(ControlFlow::Continue(()))
        };
        self.session.run(&batch, collect).await?;

        if answers.len() != batch.len() {
            let counts = format!("{} answers to {} statements", answers.len(), batch.len());
            return Err(sqlx::Error::Protocol(counts));
        }
        answers.drain(..skipped);
        Ok(answers)
    }

    pub async fn fetch(&mut self, query: Query) -> sqlx::Result<Vec<Row>> {
        let mut answers = self.run(vec![query]).await?;
        Ok(answers.pop().unwrap_or_default().rows)
    }

    /// Shows `visit` each row of a long answer. If it stops early, the transaction must be dropped.
    pub async fn visit(&mut self, query: Query, mut visit: impl Visit) -> sqlx::Result<()> {
        let mut batch = self.opening();
        batch.push(query);
        let receive = &mut |part| match part {
            Either::Right(row) => visit(&row),
            Either::Left(_) => Ok(ControlFlow::Continue(())),
        };
        self.session.run(&batch, receive).await
    }

    /// Runs the last statements and commits. Returns an answer for each.
    pub async fn commit(self, last: Vec<Query>) -> sqlx::Result<Vec<Answer>> {
        let (answers, _) = self.commit_and_fetch(last, Vec::new()).await?;
        Ok(answers)
    }

    /// Like [`Self::commit`], and then runs `queries` in the same round trip. Those see all that
    /// anyone committed before this did. Their answers come second.
    pub async fn commit_and_fetch(
        mut self,
        last: Vec<Query>,
        queries: Vec<Query>,
    ) -> sqlx::Result<(Vec<Answer>, Vec<Answer>)> {
        let counts = (last.len(), queries.len());
        let mut batch = last;
        batch.push(query("COMMIT", []));
        if !queries.is_empty() {
            batch.extend(self.session.driver().opening(Mode::Single, self.limit));
            batch.extend(queries);
        }

        let mut answers = self.run(batch).await?;
        self.session.in_transaction = false;
        let fetched = answers.split_off(answers.len() - counts.1);
        answers.truncate(counts.0);
        Ok((answers, fetched))
    }
}
