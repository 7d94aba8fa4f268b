//! Every figure of docs/performance.md's first table.
//!
//! `cargo bench --bench throughput -- [--short-history HOME] [--long-history HOME]`. The homes are only read.

mod history;
mod measure;
mod real;
mod scale;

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
}

#[derive(Parser)]
struct Args {
    /// A home of some weeks, to compare with fastembed [default: the sample]
    #[arg(long, value_name = "HOME")]
    short_history: Option<PathBuf>,
    /// A home of some months, to reprocess [default: the sample]
    #[arg(long, value_name = "HOME")]
    long_history: Option<PathBuf>,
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
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(home) = args.distill {
        return scale::distill_here(&home);
    }
    let sample = Path::new(measure::REPOSITORY).join("fixtures/sample");
    let (rounds, days, batches) =
        if args.quick { (1, 1, &[1][..]) } else { (args.rounds, 100, &[1, 4, 32][..]) };
    // Fetches the model and the runtime, which is not part of any figure.
    measure::stillhouse(measure::fresh_copy(&sample, 1)?.path(), &["distill"])?;
    for part in Part::value_variants().iter().filter(|part| args.only.is_empty() || args.only.contains(part))
    {
        match part {
            Part::Cold => real::cold(args.short_history.as_deref().unwrap_or(&sample), rounds, batches)?,
            Part::Long => real::long(args.long_history.as_deref().unwrap_or(&sample), rounds)?,
            Part::Ingest => scale::ingest(days, rounds)?,
            Part::Growth => scale::growth(days, rounds)?,
        }
        println!();
    }
    Ok(())
}
