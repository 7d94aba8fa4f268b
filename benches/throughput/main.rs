//! Every figure of docs/performance.md's section on speed.
//!
//! `cargo bench --bench throughput -- [--short-history HOME] [--long-history HOME]`. The homes are only read.

mod embedded;
mod history;
mod measure;
mod real;
mod scale;
mod size;
mod transcripts;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Cold,
    Long,
    Ingest,
    Growth,
    Embedded,
    Transcripts,
    Search,
    Size,
    OtherBuild,
}

#[derive(Parser)]
struct Args {
    /// A home of some weeks, to compare with fastembed [default: the sample]
    #[arg(long, value_name = "HOME")]
    short_history: Option<PathBuf>,
    /// A home of some months, to reprocess [default: the sample]
    #[arg(long, value_name = "HOME")]
    long_history: Option<PathBuf>,
    /// Another build of the command, to compare replay and reprocess with
    #[arg(long, value_name = "PROGRAM")]
    other_build: Option<PathBuf>,
    /// Only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// One round at a hundredth of the size, to show that everything runs
    #[arg(long)]
    quick: bool,
    #[arg(long, hide = true)]
    distill: Option<PathBuf>,
    #[arg(long, hide = true, num_args = 3)]
    append: Vec<String>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(home) = args.distill {
        return scale::distill_here(&home);
    }
    if let [file, folder, partitions] = args.append.as_slice() {
        return embedded::append_and_run(file.as_ref(), folder.as_ref(), partitions.parse()?);
    }
    let sample = Path::new(measure::REPOSITORY).join("fixtures/sample");
    let (rounds, days, batches) =
        if args.quick { (1, 1, &[1][..]) } else { (args.rounds, 100, &[1, 4, 32][..]) };
    let sized = |full: usize| if args.quick { full.div_ceil(100) } else { full };
    let short = args.short_history.as_deref().unwrap_or(&sample);
    let long = args.long_history.as_deref().unwrap_or(&sample);
    // Fetches the model and the runtime, which is not part of any figure.
    measure::stillhouse(measure::fresh_copy(&sample, 1)?.path(), &["distill"])?;
    for part in Part::value_variants().iter().filter(|part| args.only.is_empty() || args.only.contains(part))
    {
        match part {
            Part::Cold => real::cold(short, rounds, batches)?,
            Part::Long => real::long(long, rounds)?,
            Part::Ingest => scale::ingest(days, rounds)?,
            Part::Growth => scale::growth(days, rounds)?,
            Part::Embedded => embedded::memoized(sized(200_000), rounds)?,
            Part::Transcripts => transcripts::cold(sized(1200), rounds)?,
            Part::Search => transcripts::search(sized(4000), rounds)?,
            Part::Size => {
                size::small_distills(short, 0, sized(100))?;
                size::small_distills(short, sized(500), sized(100))?;
                size::long_day(sized(100_000))?;
            }
            Part::OtherBuild => match &args.other_build {
                Some(program) => real::beside_build(program, short, long, rounds)?,
                None => continue,
            },
        }
        println!();
    }
    Ok(())
}
