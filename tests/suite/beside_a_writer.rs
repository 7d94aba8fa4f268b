//! Questions are answered while a run holds the store.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stillhouse::flow::{CallError, Model, Spec};
use stillhouse::{Body, DistillOptions, Stillhouse};

use crate::harness::{Home, items, text};

#[derive(Serialize, Deserialize)]
struct Nod;

impl Body for Nod {
    const KIND: &'static str = "nod";
}

/// A model that answers only once its function has returned.
struct Slow(Mutex<Box<dyn FnMut() + Send>>);

impl Model for Slow {
    type Request = ();
    type Answer = Nod;

    fn spec(&self) -> Spec {
        Spec::new("slow", 1)
    }

    fn call(&self, (): &()) -> Result<Nod, CallError> {
        self.0.lock().unwrap()();
        Ok(Nod)
    }
}

#[test]
fn while_a_model_is_asked_questions_are_answered_from_the_last_commit() {
    let home = Home::layered();
    home.write("stillhouse.toml", "[store]\nwait_seconds = 20\n");
    let rule = home.layer("rules").remove(0);
    let questions: [&[&str]; 5] =
        [&["prompt"], &["status"], &["trace", &rule], &["search", "parcel"], &["log"]];
    let before = questions.map(|question| home.json(question));
    let (has_been_asked, is_asked) = channel();
    let (answer, may_answer) = channel::<()>();
    let wait = move || has_been_asked.send(()).into_iter().for_each(|()| _ = may_answer.recv());
    let model = std::sync::Arc::new(Slow(Mutex::new(Box::new(wait))));
    let house = Stillhouse::open(home.path()).unwrap().with_stages(move |graph, streams| {
        graph.model("nods", streams.episodes, model.clone(), |_| ());
    });
    std::thread::scope(|scope| {
        let run = scope.spawn(|| house.distill(&DistillOptions::default()));
        is_asked.recv().unwrap();
        assert_eq!(questions.map(|question| home.json(question)), before);
        home.write("rules/mine.md", "Oil the chain after rain.\n");
        assert!(home.ok(&["prompt"]).contains("Oil the chain"));
        assert!(!run.is_finished());
        drop(answer);
        run.join().unwrap().unwrap();
    });
    assert!(
        items(&home.json(&["verify"])["edited_by_hand"]).iter().any(|path| text(path) == "rules/mine.md")
    );
}

/// Threads of the global pool may be working for a writer in this process, and so be waiting for the store that it has lent.
#[test]
fn a_reader_needs_no_thread_of_the_global_pool() {
    let home = Home::layered();
    home.write("rules/mine.md", "Oil the chain after rain.\n");
    let house = Stillhouse::open(home.path()).unwrap();
    let (release, may_go_on) = channel::<()>();
    let may_go_on = Mutex::new(may_go_on);
    rayon::spawn_broadcast(move |_| _ = may_go_on.lock().unwrap().recv());
    let (answer, answered) = channel();
    std::thread::spawn(move || answer.send(house.trace("rules/mine.md:1").map(drop)));
    let traced = answered.recv_timeout(Duration::from_secs(60));
    drop(release);
    traced.expect("the reader waits for the global pool").unwrap();
}
