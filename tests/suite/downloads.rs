//! The model hub's faults, and models that are laid out otherwise than the default one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::harness::{CACHE, Home, files_under};

/// Each request's file, with whether it had the token.
type Asked = Arc<Mutex<Vec<(String, bool)>>>;

/// Points `home` at a hub on loopback that has `files`. Its first answers are `faults`.
fn hub(home: &mut Home, files: BTreeMap<String, Vec<u8>>, faults: &'static [u16]) -> Asked {
    // The runtime is fetched while the real cache is still in view.
    Home::knowing();
    let runtime = files_under(&CACHE.join("runtime")).into_keys().next_back();
    home.env.extend(
        runtime.map(|file| ("ORT_DYLIB_PATH", CACHE.join("runtime").join(file).display().to_string())),
    );
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    home.env.push(("STILLHOUSE_CACHE", home.file("cache").display().to_string()));
    home.env.push(("HF_ENDPOINT", format!("http://{}", server.server_addr())));
    home.env.extend([("HF_TOKEN", String::new()), ("HF_HUB_OFFLINE", String::new())]);
    home.write("stillhouse.toml", "[models]\nembedding = \"kiln/tiny\"\n");
    home.note("2024-02-01", "Oil the hinges in autumn.");
    let asked = Asked::default();
    let log = Arc::clone(&asked);
    std::thread::spawn(move || {
        for (number, request) in server.incoming_requests().enumerate() {
            let file = request.url().trim_start_matches("/kiln/tiny/resolve/main/").to_owned();
            let has_token = request.headers().iter().any(|header| header.value == "Bearer hf_made_up");
            let (status, body) = match (faults.get(number), files.get(&file)) {
                (None, Some(bytes)) => (200, bytes.clone()),
                (fault, _) => (fault.copied().unwrap_or(404), Vec::new()),
            };
            log.lock().unwrap().push((file, has_token));
            drop(request.respond(tiny_http::Response::from_data(body).with_status_code(status)));
        }
    });
    asked
}

/// A length-delimited field of a protocol buffer, under 16,384 bytes.
fn field(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[tag << 3 | 2, body.len() as u8 | 0x80, (body.len() >> 7) as u8], &body[..]].concat()
}

/// A model that looks each token up in a table, and keeps that table in a data file.
fn tiny_model(pooling: &str) -> BTreeMap<String, Vec<u8>> {
    Home::knowing();
    let mut tokenizer = files_under(&CACHE.join("models/Xenova--all-MiniLM-L6-v2")).into_iter();
    let (_, tokenizer) = tokenizer.rfind(|(path, _)| path.ends_with("tokenizer.json")).unwrap();
    let name = |tag, text: &str| field(tag, &[text.as_bytes()]);
    let port =
        |tag, text, element: u8| field(tag, &[&name(1, text), &field(2, &[&field(1, &[&[8, element]])])]);
    let node = field(1, &[&name(1, "table"), &name(1, "input_ids"), &name(2, "states"), &name(4, "Gather")]);
    // 32,768 rows of 8 floats, stored outside.
    let shape = [8, 0x80, 0x80, 2, 8, 8, 16, 1, 14 << 3, 1];
    let table =
        field(5, &[&shape, &name(8, "table"), &field(13, &[&name(1, "location"), &name(2, "table.bin")])]);
    let graph =
        field(7, &[&node, &name(2, "tiny"), &table, &port(11, "input_ids", 7), &port(12, "states", 1)]);
    let mut random = fastrand::Rng::with_seed(6);
    let rows = (0..32_768 * 8).flat_map(|_| (random.f32() - 0.5).to_le_bytes()).collect();
    let files = [
        ("onnx/model.onnx", [&[8, 8][..], &graph, &field(8, &[&[16, 13]])].concat()),
        ("onnx/table.bin", rows),
        ("tokenizer.json", tokenizer),
        ("1_Pooling/config.json", format!(r#"{{"pooling_mode": "{pooling}"}}"#).into_bytes()),
    ];
    files.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)).collect()
}

#[test]
fn a_busy_hub_is_asked_again_with_the_token_and_a_fetched_model_works_offline() {
    let mut home = Home::new();
    let mut files = tiny_model("mean");
    files.remove("1_Pooling/config.json");
    let asked = hub(&mut home, files, &[429, 503]);
    home.env.push(("HF_HUB_OFFLINE", "Yes".into()));
    home.run(&["distill"]).fails(1, "HF_HUB_OFFLINE is set");
    assert!(asked.lock().unwrap().is_empty());

    home.env.extend([("HF_HUB_OFFLINE", "0".into()), ("HF_TOKEN", "hf_made_up".into())]);
    home.ok(&["distill"]);
    let requests = asked.lock().unwrap().clone();
    assert!(
        requests.iter().all(|(_, has_token)| *has_token)
            && requests.iter().any(|(file, _)| file == "onnx/table.bin")
    );
    home.env.push(("HF_HUB_OFFLINE", "1".into()));
    let ran = home.run(&["doctor"]);
    assert!(ran.out.contains("8 dimensions") && !ran.err.contains("pools by the mean"), "{ran:?}");
}

#[test]
fn a_refusal_of_the_hub_names_its_causes_and_is_not_repeated() {
    let mut home = Home::new();
    let asked = hub(&mut home, BTreeMap::new(), &[401]);
    let ran = home.run(&["distill"]);
    ran.fails(1, "mistyped, or the model is private or gated");
    ran.fails(1, "set HF_TOKEN");
    assert_eq!(asked.lock().unwrap().len(), 1);
}

#[test]
fn a_models_own_pooling_and_data_file_decide_its_vectors() {
    let home = Home::of_statements(&["Oil the hinges in autumn.", "Penguins nest on the bare ice."]);
    home.write("stillhouse.toml", "[models]\nembedding = \"tiny\"\n[knowledge]\nmin_support = 1\n");
    let install = |pooling| {
        tiny_model(pooling).into_iter().for_each(|(file, bytes)| home.write(&format!("tiny/{file}"), bytes))
    };
    let scores = || {
        let hits = home.json(&["search", "zebra", "--kind", "episode"]);
        Vec::from_iter(hits.as_array().unwrap().iter().map(|hit| hit["score"].to_string()))
    };
    install("mean");
    home.ok(&["distill"]);
    let by_mean = scores();
    // Every text opens with the same token, so by that alone all are alike.
    install("cls");
    assert!(home.json(&["distill"])["model_calls"].as_u64() > Some(0));
    assert!(scores().len() == 2 && scores() != by_mean, "{by_mean:?} {:?}", scores());

    let mut table = std::fs::read(home.file("tiny/onnx/table.bin")).unwrap();
    table[0] ^= 1;
    home.write("tiny/onnx/table.bin", table);
    assert!(home.json(&["distill"])["model_calls"].as_u64() > Some(0));
    install("weightedmean");
    home.run(&["distill"]).fails(1, "weightedmean");
}
