//! Owns the tasks that run beside requests, so that none can die unnoticed.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::{Engine, health::Health};
use crate::{
    error::{Error, Result},
    metrics::Metrics,
};

const RESTART_AFTER: Duration = Duration::from_millis(250);

/// Dropping it stops its tasks abruptly.
pub struct Supervisor {
    tasks: JoinSet<()>,
    health: Arc<Health>,
    metrics: Arc<Metrics>,
}

impl Supervisor {
    pub fn new(engine: &Engine) -> Self {
        Self { tasks: JoinSet::new(), health: engine.health.clone(), metrics: engine.metrics.clone() }
    }

    /// Runs `task` on a clone of `state`, and again after each panic.
    pub(super) fn keep_running<S, F>(&mut self, name: &'static str, state: S, task: impl Fn(S) -> F + Send + 'static)
    where
        S: Clone + Send + 'static,
        F: Future<Output = ()> + Send,
    {
        let metrics = self.metrics.clone();
        self.tasks.spawn(async move {
            while catch_panic(name, &metrics, task(state.clone())).await.is_err() {
                tokio::time::sleep(RESTART_AFTER).await;
            }
        });
    }

    /// For a task that cannot start again in this process: its panic makes the instance unready.
    pub fn run_once(&mut self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let (health, metrics) = (self.health.clone(), self.metrics.clone());
        self.tasks.spawn(async move {
            if let Err(error) = catch_panic(name, &metrics, task).await {
                health.lose_task(error);
            }
        });
    }

    /// Waits for every task to end by itself.
    pub async fn join(&mut self) {
        while self.tasks.join_next().await.is_some() {}
    }
}

pub(super) async fn catch_panic<T>(task: &'static str, metrics: &Metrics, work: impl Future<Output = T>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        tracing::error!(task, cause, "a task panicked");
        metrics.task_panics.get_or_create(&[("task", task)]).inc();
        Error::Panicked(task)
    })
}
