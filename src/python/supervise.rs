//! Works on a thread of its own without the GIL, while the caller's thread answers signals and runs all Python.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::Stillhouse;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::handle::{Delivery, RemoteEmbed};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);
/// Work that waits for a server cannot stop at once. After this it is left to end by itself.
const GRACE: Duration = Duration::from_secs(3);
const STACK_BYTES: usize = 8 << 20;

struct Job {
    address: String,
    workers: Option<u32>,
    order: String,
    texts: Arc<[String]>,
    deliveries: Sender<Result<Delivery>>,
}

enum Message {
    Event(Event),
    Embed(Job),
    Ended,
}

/// The working thread's way to the caller's.
#[derive(Clone)]
pub(super) struct Line {
    messages: Sender<Message>,
    stop: Arc<AtomicBool>,
}

impl Line {
    pub fn attach(&self, house: Stillhouse) -> Stillhouse {
        let messages = self.messages.clone();
        house
            .with_stop(Arc::clone(&self.stop))
            .with_listener(move |event| drop(messages.send(Message::Event(event))))
    }

    pub fn remote_embed(&self, address: &str, workers: Option<u32>) -> RemoteEmbed {
        let messages = self.messages.clone();
        let address = address.to_owned();
        Arc::new(move |order, texts| {
            let (deliveries, arriving) = bounded(1);
            let _ = messages.send(Message::Embed(Job {
                address: address.clone(),
                workers,
                order: serde_json::json!(order).to_string(),
                texts,
                deliveries,
            }));
            Box::new(arriving.into_iter())
        })
    }
}

/// A job under way, with the generator of its deliveries.
struct Running<'py>(Job, Bound<'py, PyIterator>);

impl Drop for Running<'_> {
    /// Shuts Ray down. Nothing could be done about a failure in that.
    fn drop(&mut self) {
        let _ = self.1.call_method0("close");
    }
}

/// Hands the work the next delivery, or the job's failure. Says whether there may be more.
fn forward(py: Python, job: &Job, delivery: PyResult<Delivery>) -> PyResult<bool> {
    let delivery = match delivery {
        Err(failure) if failure.is_instance_of::<PyException>(py) => {
            Err(Error::model(failure.value(py).to_string())
                .with_hint("the embeddings so far are kept; run it again, with Ray or without"))
        }
        other => Ok(other?),
    };
    let is_sound = delivery.is_ok();
    Ok(py.detach(|| job.deliveries.send(delivery)).is_ok() && is_sound)
}

/// Returns when the work has ended, or with what Python raised meanwhile.
fn serve<'py>(
    host: &Bound<'py, PyAny>,
    messages: &Receiver<Message>,
    running: &mut Option<Running<'py>>,
) -> PyResult<()> {
    let py = host.py();
    loop {
        py.check_signals()?;
        let patience = if running.is_some() { Duration::ZERO } else { SIGNAL_INTERVAL };
        match py.detach(|| messages.recv_timeout(patience)) {
            Ok(Message::Event(Event::Progress { task, done, total })) => {
                drop(host.call_method1("progress", (task, done, total))?)
            }
            Ok(Message::Event(Event::Notice(message))) => drop(host.call_method1("notice", (message,))?),
            Ok(Message::Event(Event::Warning(message))) => drop(host.call_method1("warning", (message,))?),
            Ok(Message::Embed(job)) => {
                let generator =
                    host.call_method1("embed", (&job.address, job.workers, &job.order, job.texts.to_vec()))?;
                *running = Some(Running(job, generator.try_iter()?));
            }
            Ok(Message::Ended) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                if let Some(Running(job, generator)) = running
                    && !generator.next().map_or(Ok(false), |delivery| {
                        forward(py, job, delivery.and_then(|delivery| delivery.extract()))
                    })?
                {
                    *running = None;
                }
            }
        }
    }
}

pub(super) fn supervise<T: Send + 'static>(
    py: Python,
    host: &Bound<PyAny>,
    work: impl FnOnce(Line) -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, messages) = unbounded();
    let stop = Arc::new(AtomicBool::new(false));
    let line = Line { messages: sender.clone(), stop: Arc::clone(&stop) };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let outcome = work(line);
        let _ = sender.send(Message::Ended);
        outcome
    })?;
    let mut running = None;
    if let Err(raised) = serve(host, &messages, &mut running) {
        // In this order, or the job's end would let the work go on without Ray.
        stop.store(true, Ordering::Relaxed);
        drop(running);
        let deadline = Instant::now() + GRACE;
        py.detach(|| while !matches!(messages.recv_deadline(deadline), Ok(Message::Ended) | Err(_)) {});
        return Err(raised);
    }
    py.detach(|| worker.join())
        .map_err(|_| PyRuntimeError::new_err("Stillhouse crashed; what it printed says where"))
}
