//! A seeded history whose vocabulary and lessons keep growing, and embeddings for it that need no model.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::Result;

pub const EPISODES_PER_DAY: usize = 1000;
const WIDTH: usize = 384;
const WORDS_PER_LESSON: usize = 9;
/// Of all episodes: those that teach something new, and those that repeat a lesson. The rest say something once.
const NEW_LESSONS: f64 = 0.03;
const REPEATS: f64 = 0.6;
/// Half of the repeats are of this many latest lessons, and half of any.
const RECENT_LESSONS: usize = 300;

pub struct History {
    random: fastrand::Rng,
    lessons: Vec<[u64; WORDS_PER_LESSON]>,
    episodes: usize,
    /// How many sentences that teach nothing follow each statement.
    asides: usize,
}

fn spell(mut word: u64) -> String {
    let mut letters = Vec::new();
    while letters.len() < 6 || word > 0 {
        letters.extend([b"bdfgklmnprstvz"[(word % 14) as usize], b"aiou"[(word / 14 % 4) as usize]]);
        word /= 56;
    }
    letters.into_iter().map(char::from).collect()
}

impl History {
    pub fn new(asides: usize) -> Self {
        Self { random: fastrand::Rng::with_seed(9), lessons: Vec::new(), episodes: 0, asides }
    }

    /// Earlier words are more common, and the vocabulary grows with the square root of the text.
    fn word(&mut self) -> u64 {
        (self.random.f64().powi(2) * (2000.0 + 100.0 * (self.episodes as f64).sqrt())) as u64
    }

    pub fn statement(&mut self) -> String {
        let chance = self.random.f64();
        let mut words = [(); WORDS_PER_LESSON].map(|()| self.word());
        if chance < NEW_LESSONS || self.lessons.is_empty() {
            self.lessons.push(words);
        } else if chance < NEW_LESSONS + REPEATS {
            let oldest =
                if self.random.bool() { self.lessons.len().saturating_sub(RECENT_LESSONS) } else { 0 };
            words = self.lessons[self.random.usize(oldest..self.lessons.len())];
        }
        let [a, b, c, d, e, f, g, h, i] = words.map(spell);
        let [j, k, l] = [(); 3].map(|()| spell(self.word()));
        format!("The {a} {b} is {c} for the {d} {e} when the {f} {g} has a {h} {i} with {j} {k} {l}.")
    }

    fn aside(&mut self) -> String {
        let words: Vec<_> = (0..12).map(|_| spell(self.word())).collect();
        format!(" Would the {} have been {}?", words[..6].join(" "), words[6..].join(" "))
    }

    /// Adds the next `days` to the logs of `home`.
    pub fn write_days(&mut self, home: &Path, days: usize) -> Result<()> {
        std::fs::create_dir_all(home.join("logs"))?;
        for _ in 0..days {
            let day = jiff::civil::date(2021, 1, 1)
                .checked_add(jiff::Span::new().days((self.episodes / EPISODES_PER_DAY) as i64))?;
            let mut log =
                std::io::BufWriter::new(std::fs::File::create(home.join(format!("logs/{day}.jsonl")))?);
            for minute in 0..EPISODES_PER_DAY {
                let content = (0..self.asides).fold(self.statement(), |text, _| text + &self.aside());
                let ts = format!("{day}T{:02}:{:02}:00Z", minute / 60, minute % 60);
                writeln!(log, "{}", json!({"ts": ts, "type": "note", "data": {"content": content}}))?;
                self.episodes += 1;
            }
            log.flush()?;
        }
        Ok(())
    }
}

/// The sum of a random vector for each long word, so that texts are as close as their words are alike.
pub fn embed(text: &str) -> Vec<f32> {
    let mut sum = [0i16; WIDTH];
    for word in text.split([' ', '.']).filter(|word| word.len() > 4) {
        let mut hasher = DefaultHasher::new();
        word.hash(&mut hasher);
        let mut vector = [0; WIDTH];
        fastrand::Rng::with_seed(hasher.finish()).fill(&mut vector);
        sum.iter_mut().zip(vector).for_each(|(sum, component)| *sum += i16::from(component as i8));
    }
    sum.map(f32::from).into()
}
