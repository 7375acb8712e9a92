//! Threads for listings and the admin API's reads, whose time grows with the size of their answers.
//! On the threads that serve connections they would hold up loads and probes.

use std::sync::Arc;

use icefront_core::error::{Blame, ErrorKind, Result};
use icefront_runtime::concurrency::Budget;
use tokio::runtime::{Builder, Handle};
use tokio_util::context::TokioContext;
use tokio_util::task::AbortOnDropHandle;

/// A handle to the pool of query threads.
#[derive(Clone)]
pub struct QueryThreads {
    threads: Handle,
    /// Drives the sockets and timers that queries use, since a busy query thread would not.
    main: Handle,
    budget: Arc<Budget>,
}

impl QueryThreads {
    /// Starts one thread for each core. They last as long as the process.
    pub fn start(budget: Arc<Budget>) -> std::io::Result<Self> {
        let runtime = Box::leak(Box::new(
            Builder::new_multi_thread().thread_name("queries").build()?,
        ));
        Ok(Self {
            threads: runtime.handle().clone(),
            main: Handle::current(),
            budget,
        })
    }

    /// Runs a query once the memory budget has room. Dropping the future cancels the query.
    pub async fn run<T: Send + 'static>(
        &self,
        query: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let budget = self.budget.clone();
        let query = async move {
            budget.wait_while_overdrawn().await;
            query.await
        };
        self.run_next_step(query).await
    }

    /// Runs a further step of a query. It does not wait for the budget, since only finishing frees
    /// the memory that the query holds.
    pub async fn run_next_step<T: Send + 'static>(
        &self,
        query: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let task = AbortOnDropHandle::new(
            self.threads
                .spawn(TokioContext::new(query, self.main.clone())),
        );
        task.await.unwrap_or_else(|cause| {
            Err(ErrorKind::Internal
                .with("icefront failed in the middle of this query")
                .caused_by(Blame::Gateway, cause))
        })
    }
}
