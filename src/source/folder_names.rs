//! What the path of a folder says of its project, where the folder is gone or on another machine.

/// Folders in which people keep their projects.
const SHELVES: &str = "code data desktop dev developer development documents downloads git github github.com go mnt opt \
    private projects repos repositories root source sources src srv tmp var work workspace workspaces";
/// Folders within a project. None of these tells one project from another.
const PARTS: &str = "api app apps backend client crates docs frontend lib packages project scripts server services src test \
    tests ui web www";
/// Those of them that hold one folder for each part.
const PART_SHELVES: &str = "apps crates packages services";
const USUAL_BRANCHES: [&str; 4] = ["main", "master", "develop", "dev"];

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(name))
}

/// The names in `folder`, on any system, without its drive and its user's folder.
fn steps(folder: &str) -> Vec<&str> {
    let mut steps: Vec<&str> =
        folder.split(['/', '\\']).filter(|step| !step.is_empty() && !step.ends_with(':')).collect();
    if let Some(users) = steps.iter().take(3).position(|step| is_among("home users", step)) {
        steps.drain(..steps.len().min(users + 2));
    }
    steps
}

pub(super) fn lies_in(folder: &str, outer: &str) -> bool {
    let rest = folder.strip_prefix(outer.trim_end_matches(['/', '\\']));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
}

/// `step` without what marks it as a worktree or a folder of them: `shop__worktrees`, or `shop-fix-cart` on `fix/cart`.
fn bare<'a>(step: &'a str, branch: &str) -> &'a str {
    let endings = [branch.replace('/', "-"), branch.rsplit('/').next().unwrap_or_default().to_owned()];
    let endings = endings.iter().map(String::as_str).filter(|_| !USUAL_BRANCHES.contains(&branch));
    let before = |ending: &str| {
        let rest =
            step.strip_suffix(ending).filter(|rest| rest.ends_with(['-', '_', '.']) && !ending.is_empty())?;
        Some(rest.trim_end_matches(['-', '_', '.'])).filter(|name| !name.is_empty())
    };
    endings.chain(["worktrees"]).find_map(before).unwrap_or(step)
}

fn is_a_name(step: &str) -> bool {
    !step.starts_with('.') && !is_among(SHELVES, step)
}

/// The project that a path with a folder of worktrees at `at` belongs to.
fn owner_of_worktree<'a>(steps: &[&'a str], at: usize) -> Option<&'a str> {
    let above = steps[..at].iter().rfind(|step| !step.starts_with('.')).filter(|step| is_a_name(step));
    match steps[..at].last() {
        _ if bare(steps[at], "") != steps[at] => Some(bare(steps[at], "")),
        // Codex puts an id between.
        Some(&".codex") if above.is_none() => steps.get(at + 2).copied(),
        Some(&"conductor") => steps.get(at + 1).copied(),
        _ => above.or(steps.get(at + 1)).copied(),
    }
}

/// `None` for a folder that is no project's, such as `/tmp` or `~/code`.
pub(super) fn project_name(folder: &str, branch: &str) -> Option<String> {
    let mut steps = steps(folder);
    let holds_worktrees = |at: &usize| {
        steps[*at].ends_with("worktrees") || steps[..=*at].ends_with(&["conductor", "workspaces"])
    };
    if let Some(at) = (0..steps.len()).find(holds_worktrees) {
        return owner_of_worktree(&steps, at).map(str::to_owned);
    }
    while let [.., outer, last] = steps[..]
        && (is_among(PARTS, last) || last.starts_with('.') || is_among(PART_SHELVES, outer))
        && steps[..steps.len() - 1].iter().any(|step| is_a_name(step) && !is_among(PARTS, step))
    {
        steps.pop();
    }
    steps.pop().filter(|step| is_a_name(step)).map(|step| bare(step, branch).to_owned())
}

/// Whether `folder` is, or lies in, a copy or a worktree of the project called `name`.
pub(super) fn names(folder: &str, branch: &str, name: &str) -> bool {
    let is_telling = is_a_name(name) && !is_among(PARTS, name);
    is_telling && steps(folder).into_iter().any(|step| step == name || bare(step, branch) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subfolders_worktrees_and_copies_have_the_name_of_their_project() {
        for folder in [
            "/home/ana/code/kiln",
            r"C:\Users\ana\source\kiln\src",
            "/Users/ana/kiln/packages/glaze/tests",
            "/Users/ana/kiln/.claude/worktrees/hotter/docs",
            "/Users/ana/worktrees/kiln/2026-fix/cones",
            "/home/ana/code/kiln__worktrees/cones",
            "/home/ana/.codex/worktrees/9f3a/kiln",
            "/home/ana/.cursor/worktrees/kiln/abc",
            "/Users/ana/conductor/workspaces/kiln/lagos",
            "/home/ana/code/kiln-fix-cones",
        ] {
            assert_eq!(project_name(folder, "fix/cones").as_deref(), Some("kiln"), "{folder}");
            assert!(names(folder, "fix/cones", "kiln"), "{folder}");
        }
    }

    #[test]
    fn a_longer_name_is_another_project_and_a_shelf_is_none() {
        assert_eq!(project_name("/home/ana/kiln-shop", "main").as_deref(), Some("kiln-shop"));
        assert!(!names("/home/ana/kiln-shop", "main", "kiln") && !names("/home/kiln/shop", "", "kiln"));
        assert!(!names("/home/ana/shop/api", "", "api"));
        for folder in ["/", "/tmp", "/home/ana", "/Users/ana/Documents/code", "/home/ana/.config"] {
            assert_eq!(project_name(folder, ""), None, "{folder}");
        }
    }
}
