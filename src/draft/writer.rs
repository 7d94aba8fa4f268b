//! What a writer is given and what it returns, and the built-in one, which only quotes.

use super::lessons::Lesson;
use super::role::{self, Role};
use crate::error::Result;
use crate::home::documents::Author;
use crate::text::phrasing;

/// The parts of a draft that a line can belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Context,
    Problem,
    Solution,
    WhenToUse,
    Observations,
    When,
    Do,
    Why,
    /// A sentence of the identity, or of what deepens a clause.
    Body,
}

#[derive(Clone, Copy)]
pub(crate) enum Task<'a> {
    /// A new skill; the first lesson is the most central.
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

/// Arranges the lessons as they are. It needs no model and invents nothing.
pub(crate) struct Quoter;

impl Writer for Quoter {
    fn author(&self) -> Author {
        Author::Quoted
    }

    fn write(&self, brief: &Brief) -> Result<Option<Draft>> {
        let mut lines: Vec<Line> = Vec::new();
        for (at, lesson) in brief.lessons.iter().enumerate() {
            let mut text = lesson.text.clone();
            let role = Role::of(&lesson.text);
            let has_context = lines.iter().any(|line| line.section == Section::Context);
            let section = match (brief.task, role) {
                (Task::Identity | Task::Amendment(_), _) => Section::Body,
                (Task::Rule, _) if at > 0 => Section::Why,
                (Task::Rule, _) => {
                    if let Some((condition, action)) = role::split_condition(&lesson.text)
                        .filter(|(_, rest)| Role::of(rest) <= Role::Obligation)
                    {
                        lines.push(Line {
                            section: Section::When,
                            text: format!("{condition}."),
                            cites: vec![at],
                        });
                        text = phrasing::capitalized(action);
                    }
                    Section::Do
                }
                (_, Role::Instruction | Role::Obligation | Role::Remedy) => Section::Solution,
                (_, Role::Problem) => Section::Problem,

                (Task::Skill, Role::Observation) if !has_context => Section::Context,
                (_, Role::Observation) => Section::Observations,
            };
            // The condition under which a problem arises, or advice holds, is when the skill is of use.
            if let (Section::Problem | Section::Solution, Some((condition, _))) =
                (section, role::split_condition(&lesson.text))
            {
                lines.push(Line {
                    section: Section::WhenToUse,
                    text: format!("{condition}."),
                    cites: vec![at],
                });
            }
            lines.push(Line { section, text, cites: vec![at] });
        }
        Ok(Some(Draft { title: brief.title.clone(), lines }))
    }
}
