//! Threads for listings and the admin API's reads, which take as long as their answers are large. On the threads that
//! serve connections they would hold up loads and probes.

use std::sync::Arc;

use icefront_core::error::{ErrorKind, Result};
use icefront_runtime::concurrency::Budget;
use tokio::runtime::{Builder, Handle};
use tokio_util::context::TokioContext;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone)]
pub struct QueryThreads {
    threads: Handle,
    /// Watches the sockets and timers that queries use, since a busy thread watches nothing.
    main: Handle,
    budget: Arc<Budget>,
}

impl QueryThreads {
    /// One for each core. They last as long as the process.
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

    /// Begins once there is room for answers, and ends early if it is dropped.
    pub async fn run<T: Send + 'static>(
        &self,
        query: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let budget = self.budget.clone();
        let query = async move {
            budget.room().await;
            query.await
        };
        self.go_on(query).await
    }

    /// A further step of a query. It does not wait for room, since only its end frees what the query holds.
    pub async fn go_on<T: Send + 'static>(
        &self,
        query: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let task = AbortOnDropHandle::new(
            self.threads
                .spawn(TokioContext::new(query, self.main.clone())),
        );
        task.await.unwrap_or_else(|_| {
            Err(ErrorKind::Internal.with("icefront failed in the middle of this query"))
        })
    }
}
