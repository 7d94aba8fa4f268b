//! What a writer is given and what it returns, and the built-in one, which only quotes.

use super::lessons::Lesson;
use super::role::Role;
use crate::error::Result;
use crate::home::documents::Author;

/// The parts of a draft that a line can belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Context,
    Problem,
    Solution,
    WhenToUse,
    When,
    Do,
    Why,
    /// A sentence of the identity, or of what deepens a clause.
    Body,
}

#[derive(Clone, Copy)]
pub(crate) enum Task<'a> {
    /// A new skill; the first lesson is its best advice.
    Skill,
    /// Further lines for the skill of this title.
    SkillAddition,
    /// The first lesson is the instruction; any other is a reason for it.
    Rule,
    Identity,
    /// Sentences that deepen this clause.
    Amendment(&'a str),
}

/// The evidence that code has selected.
pub(crate) struct Brief<'a> {
    pub task: Task<'a>,
    /// What code would call it.
    pub title: String,
    pub lessons: Vec<Lesson>,
}

pub(crate) struct Line {
    pub section: Section,
    pub text: String,
    /// Positions in the brief's lessons; never empty.
    pub cites: Vec<usize>,
}

pub(crate) struct Draft {
    pub title: String,
    pub lines: Vec<Line>,
}

pub(crate) trait Writer: Sync {
    /// How its lines are marked in a trace.
    fn author(&self) -> Author;

    /// `None` where it could write nothing.
    fn write(&self, brief: &Brief) -> Result<Option<Draft>>;
}

/// Arranges the lessons as whole sentences. It needs no model and invents nothing.
pub(crate) struct Quoter;

impl Writer for Quoter {
    fn author(&self) -> Author {
        Author::Quoted
    }

    fn write(&self, brief: &Brief) -> Result<Option<Draft>> {
        let line = |(at, lesson): (usize, &Lesson)| {
            let section = match brief.task {
                Task::Identity | Task::Amendment(_) => Section::Body,
                Task::Rule if at > 0 => Section::Why,
                Task::Rule => Section::Do,
                Task::Skill | Task::SkillAddition => match Role::in_skill(lesson)? {
                    Role::Advice => Section::Solution,
                    Role::Problem => Section::Problem,
                    _ => Section::Context,
                },
            };
            Some(Line { section, text: lesson.text.clone(), cites: vec![at] })
        };
        let lines = brief.lessons.iter().enumerate().filter_map(line).collect();
        Ok(Some(Draft { title: brief.title.clone(), lines }))
    }
}
