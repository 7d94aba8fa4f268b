//! Balances from the lines of a bank statement, each traced to the lines behind it:
//! `cargo run --example bank_ledger -- FOLDER`. Run it twice to see what is not done again.

use serde::{Deserialize, Serialize};
use stillhouse::engine::{Body, Graph, Id, Spec, Store};

#[derive(Serialize, Deserialize)]
struct Line(String);

#[derive(Serialize, Deserialize)]
struct Amount {
    account: String,
    cents: i64,
}

#[derive(Serialize, Deserialize)]
struct Balance(Amount);

impl Body for Line {
    const KIND: &'static str = "line";
}
impl Body for Amount {
    const KIND: &'static str = "amount";
}
impl Body for Balance {
    const KIND: &'static str = "balance";
}

fn graph() -> Graph {
    let (mut graph, lines) = Graph::new::<Line>();
    let amounts = graph.try_map(Spec::new("amounts", 1), lines, |line| {
        let (account, cents) = line.0.split_once(',').ok_or("a line has no comma")?;
        Ok(vec![Amount { account: account.to_owned(), cents: cents.parse()? }])
    });
    graph.try_fold(Spec::new("balances", 1), amounts, |table, amount| {
        let key = Id::derive("account", &[amount.account.as_bytes()]);
        let before = table.get(key)?.map_or(0, |Balance(sum)| sum.cents);
        table.put(key, Balance(Amount { account: amount.account.clone(), cents: before + amount.cents }));
        Ok(())
    });
    graph
}

fn main() -> stillhouse::Result<()> {
    let mut store = Store::open(std::env::args().nth(1).unwrap_or("bank-ledger".into()))?;
    let lines = |texts: &[&str]| Vec::from_iter(texts.iter().map(|text| Line(text.to_string())));
    if store.runs()?.is_empty() {
        store.append("2026-01", lines(&["rent,-90000", "wages,250000", "food,-12050"]))?;
        store.append("2026-02", lines(&["rent,-91500", "food,-9875"]))?;
    } else {
        // A late line for January: only it is parsed, and the balances are added up from there.
        store.append("2026-01", lines(&["food,-450"]))?;
    }
    let graph = graph();
    let run = store.run(&graph)?;
    println!("lines parsed: {}", run.work["amounts"]);
    for balance in store.table::<Balance>(run.id, "balances")?.values() {
        let behind = Vec::from_iter(store.sources::<Line>(balance.id())?.iter().map(|line| line.0.clone()));
        println!("{} {}, from {behind:?}", balance.0.account, balance.0.cents);
    }
    println!("replay matches: {}", store.replay(&graph, run.id)?.matches);
    println!("verified up to {}", store.verify(None)?.short());
    Ok(())
}
