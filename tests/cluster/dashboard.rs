//! The dashboard over plain HTTP: who is answered, and with what. A browser sees it in
//! `tests/system/test_dashboard.py`.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use tonic::codegen::{Service, http};

use crate::support::{Sandbox, wait_for, wait_until};

const TOKEN: &str = "correct-horse-battery-staple";
/// What the Python package derives from it for the link that it prints.
const LINK_KEY: &str = "CD9jsZ52Vstg0NfeM9LVyAedsTM7nOufrrQsfQOCKto";
const SUBMISSION: &str =
    r#"{"text": "problem.kind = 'onemax'", "overrides": "", "from": "", "files": {}}"#;
const MARKUP: &str = "<script>alert(1)</script>";

/// Everything that shows something of an experiment with one run of the car.
const GUARDED: [&str; 12] = [
    "/",
    "/experiments",
    "/submit",
    "/submit?from=1",
    "/compare?id=1&id=2",
    "/experiments/1",
    "/experiments/1/genes/0",
    "/experiments/1/runs/0/1",
    "/experiments/1/runs/0/1/replay",
    "/experiments/1/files/report.html",
    "/experiments/1/files/results.json",
    "/experiments/1/files/runs.csv",
];

#[derive(Debug)]
struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Answer {
    #[track_caller]
    fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {name} in {}", self.head))
    }
}

/// `request` is a method and a path. Its host is that of `url` unless the headers name another.
fn send(url: &str, request: &str, headers: &[&str], body: &str) -> Answer {
    let address = url.trim_start_matches("http://").trim_end_matches('/');
    let mut text = format!("{request} HTTP/1.0\r\nContent-Length: {}\r\n", body.len());
    if !headers.iter().any(|header| header.starts_with("Host:")) {
        text += &format!("Host: {address}\r\n");
    }
    text.extend(headers.iter().flat_map(|header| [header, "\r\n"]));
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(format!("{text}\r\n{body}").as_bytes()).unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
}

pub(crate) fn status(url: &str, request: &str, headers: &[&str]) -> u16 {
    send(url, request, headers, "").status
}

#[track_caller]
pub(crate) fn page(url: &str, path: &str) -> String {
    let answer = send(url, &format!("GET {path}"), &[], "");
    assert_eq!(answer.status, 200, "{path}: {}", answer.body);
    answer.body
}

#[test]
fn the_token_guards_every_page_download_and_action() {
    let sandbox = Sandbox::new();
    sandbox.write("token", TOKEN);
    sandbox.run("run car --set stop.generations=2 --data cluster").expect(0);
    let coordinator = sandbox.coordinator("--token-file token");
    let url = &coordinator.url;
    let client = format!("--coordinator {url} --token-file token");
    sandbox.run(&format!("run car --detach {client}")).expect(0);

    let wrong = send(url, "POST /sign-in", &[], "token=guess");
    assert!(wrong.status == 401 && !wrong.head.contains("set-cookie"), "{wrong:?}");
    let right = send(url, "POST /sign-in", &[], &format!("token={TOKEN}&next=%2Fexperiments"));
    assert_eq!((right.status, right.header("location")), (303, "/experiments"));
    let (cookie, attributes) = right.header("set-cookie").split_once(';').unwrap();
    assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite=Strict"));
    assert!(!cookie.contains(TOKEN));

    let name = cookie.split_once('=').unwrap().0;
    let keys = [format!("Cookie: theme=é; {cookie}"), format!("Authorization: Bearer {TOKEN}")];
    let false_keys = [
        "Accept: text/html".to_owned(),
        "Authorization: Bearer guess".to_owned(),
        format!("Cookie: {name}={TOKEN}"),
        format!("Cookie: {}", cookie.replacen('=', "=1", 1)),
    ];
    let pages = GUARDED.map(|path| (format!("GET {path}"), 200));
    let actions =
        ["pause", "resume", "cancel"].map(|it| (format!("POST /experiments/2/{it}"), 303));
    let requests = || pages.iter().chain(&actions);
    for ((request, _), key) in requests().flat_map(|it| false_keys.iter().map(move |key| (it, key)))
    {
        let answer = send(url, request, &[key], "");
        assert!(answer.status == 401 && answer.body.contains("Sign in"), "{request} with {key}");
    }
    assert_eq!(sandbox.json(&format!("status 2 {client}"))["state"], "waiting");
    for ((request, expected), key) in
        requests().flat_map(|it| keys.iter().map(move |key| (it, key)))
    {
        assert_eq!(status(url, request, &[key]), *expected, "{request} with {key}");
    }
    assert_eq!(sandbox.json(&format!("status 2 {client}"))["state"], "cancelled");
    assert_eq!(status(url, "GET /", &[&keys[1], "Host: cluster.test"]), 200);

    for (request, body) in [
        ("POST /submit", SUBMISSION),
        ("POST /experiments/1/extend", "generations=3"),
        ("POST /experiments/2/delete", ""),
    ] {
        assert_eq!(send(url, request, &[&false_keys[1]], body).status, 401, "{request}");
        let elsewhere = [&keys[0], "Origin: http://other.test"];
        assert_eq!(send(url, request, &elsewhere, body).status, 403, "{request}");
        assert_eq!(send(url, request, &[&keys[0]], body).status, 303, "{request}");
    }
    let listed = sandbox.json(&format!("list {client}"));
    assert_eq!(Vec::from_iter(listed.as_array().unwrap().iter().map(|own| &own["id"])), [1, 3]);
}

#[test]
fn a_link_opens_only_an_embedded_cluster_which_takes_no_submission() {
    let sandbox = Sandbox::new();
    sandbox.write("token", TOKEN);
    let link = format!("GET /sign-in?key={LINK_KEY}");
    let shared = sandbox.coordinator("--token-file token");
    assert!(!send(&shared.url, &link, &[], "").head.contains("set-cookie"));

    sandbox.run("run onemax --set stop.generations=0").expect(0);
    let mut embedded = sandbox.spawn("run onemax --set problem.delay_ms=1000 --token-file token");
    embedded.wait_for_stderr("dashboard at");
    let stderr = embedded.stderr();
    let url = stderr.split("dashboard at ").nth(1).unwrap().lines().next().unwrap();
    let answer = send(url, &link, &[], "");
    let cookie = format!("Cookie: {}", answer.header("set-cookie").split_once(';').unwrap().0);
    assert_eq!(send(url, "POST /submit", &[&cookie], SUBMISSION).status, 409);
    for action in ["delete", "cancel"] {
        let refused = send(url, &format!("POST /experiments/1/{action}"), &[&cookie], "");
        assert!(refused.status == 409 && refused.body.contains("steer only"), "{refused:?}");
    }
}

#[test]
fn other_sites_can_only_link_to_a_page() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let url = &coordinator.url;
    sandbox.run(&format!("run car --detach --coordinator {url}")).expect(0);
    let navigation = ["Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"];
    for site in ["Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"] {
        let link = [site, navigation[0], navigation[1]];
        assert_eq!(status(url, "GET /experiments/1", &link), 200);
        assert_eq!(status(url, "POST /experiments/1/cancel", &link), 403);
        assert_eq!(status(url, "GET /", &[site, navigation[0], "Sec-Fetch-Dest: iframe"]), 403);
        assert_eq!(status(url, "GET /", &[site, "Sec-Fetch-Mode: no-cors"]), 403);
    }
    for origin in ["Origin: http://other.test", "Origin: null", "Origin: http://127.0.0.1:1"] {
        for request in ["GET /", "POST /experiments/1/cancel", "POST /sign-in"] {
            assert_eq!(status(url, request, &[origin]), 403, "{request} with {origin}");
        }
    }
    assert_eq!(status(url, "GET /experiments/1/cancel", &[]), 405);
    let state = || sandbox.json(&format!("status 1 --coordinator {url}"))["state"].clone();
    assert_eq!(state(), "waiting");
    assert_eq!(status(url, "POST /experiments/1/pause", &[&format!("Origin: {url}")]), 303);
    assert_eq!(state(), "paused");

    let answer = send(url, "GET /", &[], "");
    let policy = answer.header("content-security-policy");
    assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
    assert!(!policy.contains("unsafe"));
}

#[tokio::test]
async fn without_a_token_only_names_that_no_site_can_take_are_answered() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("--allow-host lab.test");
    let url = &coordinator.url;
    let own = ["localhost:7433", "127.0.0.1", "[::1]:7433", "192.0.2.7", "LAB.test:80"];
    let foreign = ["other.test", "localhost.other.test", "127.0.0.1.other.test:7433", "a.lab.test"];
    for (host, expected) in
        own.map(|host| (host, 200)).into_iter().chain(foreign.map(|host| (host, 403)))
    {
        assert_eq!(status(url, "GET /", &[&format!("Host: {host}")]), expected, "{host}");

        // The origin sets only HTTP/2's :authority. The connection is to our coordinator.
        let endpoint = tonic::transport::Endpoint::from_shared(url.clone()).unwrap();
        let endpoint = endpoint.origin(format!("http://{host}").parse().unwrap());
        let mut channel = endpoint.connect().await.unwrap();
        std::future::poll_fn(|context| channel.poll_ready(context)).await.unwrap();
        let answer = channel.call(http::Request::new(tonic::body::Body::empty())).await.unwrap();
        assert_eq!(answer.status(), expected, "{host} over HTTP/2");
    }
}

#[test]
fn users_text_stays_text() {
    let sandbox = Sandbox::new();
    let experiment = format!(
        "name = '{MARKUP}'\n\
         [problem]\nkind = 'custom'\nevaluator = 'game'\n\
         genes = {{ style = {{ kind = 'choice', values = ['a{MARKUP}', 'bad{MARKUP}'] }} }}\n\
         [algorithm]\npopulation = 20\n[stop]\ngenerations = 0\n\
         [sweep]\nproblem.params.label = ['\"{MARKUP}', \"</text>\\u0001\"]"
    );
    sandbox.write("named.toml", experiment);
    let script = format!(
        "while read -r line; do case $line in\n\
         *bad*) echo '{{\"fitness\": null, \"error\": \"{MARKUP}\"}}';;\n\
         *) echo '{{\"fitness\": 1}}';; esac; done"
    );
    sandbox.write("game.sh", script);
    let coordinator = sandbox.coordinator("");
    let url = &coordinator.url;
    let _worker = sandbox.worker(url, &format!("--name '{MARKUP}' --evaluator game='sh game.sh'"));
    let outcome = sandbox.json(&format!("run named.toml --coordinator {url}"));
    assert!(outcome["failures"][0]["message"].as_str().unwrap().contains(MARKUP));

    let report = sandbox.run(&format!("report 1 --output - --coordinator {url}")).expect(0).stdout;
    let paths = ["/", "/experiments", "/experiments/1", "/experiments/1/runs/0/1"];
    let pages = paths.map(|path| page(url, path));
    for page in pages.iter().chain([&report]) {
        assert!(page.contains("&lt;script&gt;alert(1)"));
        assert_eq!(page.matches("<script").count(), 1);
        assert!(!page.contains('\u{1}'));
    }
    assert!(pages[2].contains("id=\"failures\"") && report.contains("id=\"failures\""));
    let download = send(url, "GET /experiments/1/files/runs.csv", &[], "");
    assert_eq!(
        download.header("content-disposition"),
        "attachment; filename=\"evoherd-1-runs.csv\""
    );
}

#[test]
fn a_data_folder_is_shown_whole_and_cannot_be_changed() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.json("run car --seeds 4 --set stop.generations=5 --set record=lineage");
    let mut unfinished = sandbox.spawn("run onemax --set problem.delay_ms=1000");
    unfinished.wait_for_stderr("dashboard at");
    unfinished.kill();
    let viewer = sandbox.spawn("dashboard --listen 127.0.0.1:0");
    let url = &wait_for("its address", || viewer.stdout().strip_suffix("/\n").map(str::to_owned));

    let paused = page(url, "/experiments/2");
    assert!(paused.contains("badge paused") && !paused.contains("<form"));
    assert_eq!(status(url, "POST /experiments/2/cancel", &[]), 409);
    assert!(page(url, "/experiments/1/runs/0/1").contains("id=\"ancestors\""));
    for table in ["runs", "summary", "generations", "lineage"] {
        let exported = sandbox.run(&format!("export 1 --table {table}")).expect(0).stdout;
        assert_eq!(page(url, &format!("/experiments/1/files/{table}.csv")), exported);
    }

    let replay = |path: &str| -> Value { serde_json::from_str(&page(url, path)).unwrap() };
    let (first, last) = (&outcome["runs"][0]["best"], &outcome["runs"][3]["best"]);
    let champion = replay("/experiments/1/runs/0/4/replay");
    assert_eq!(champion["scene"]["cars"][0]["genome"], last["genome"]);
    let field =
        replay(&format!("/experiments/1/runs/0/1/replay?generation={}", first["generation"]));
    assert_eq!(field["scene"]["cars"].as_array().unwrap().len(), 20);
    assert_eq!(field["scene"]["cars"][0]["fitness"], first["fitness"]);

    let missing = [
        "/nothing",
        "/assets/nothing.js",
        "/experiments/0",
        "/experiments/3",
        "/experiments/one",
        "/submit",
        "/experiments/1/genes/1",
        "/experiments/1/runs/1/1",
        "/experiments/1/runs/0/5",
        "/experiments/1/runs/9/1/replay",
        "/experiments/1/runs/0/1/replay?generation=6",
        "/experiments/1/runs/0/4/replay?generation=0",
        "/experiments/1/files/evoherd.db",
        "/experiments/2/files/lineage.csv",
    ];
    for path in missing {
        assert_eq!(status(url, &format!("GET {path}"), &[]), 404, "{path}");
    }
    assert_eq!(status(url, "GET /experiments/1?runs=many", &[]), 400);
}

#[test]
fn a_page_is_bounded_says_what_it_samples_and_follows_an_extension() {
    let sandbox = Sandbox::new();
    let coordinator = sandbox.coordinator("");
    let url = &coordinator.url;
    let empty = page(url, "/");
    for command in ["worker", "run racer"] {
        assert!(empty.contains(&format!("evoherd {command} --coordinator {url}")));
    }
    let _worker = sandbox.worker(url, "--slots 1");
    let small = format!("run onemax --set algorithm.population=4 --coordinator {url}");
    sandbox.run(&format!("{small} --seeds 1000 --set stop.generations=1")).expect(0);
    let many = page(url, "/experiments/1?runs=999999");
    assert!(many.contains("the first 200 runs of 1,000") && many.contains("981–1,000 of 1,000"));

    sandbox.run(&format!("{small} --seeds 1 --set stop.generations=10")).expect(0);
    assert!(!page(url, "/experiments/2/runs/0/1").contains("generations are drawn"));
    sandbox.run(&format!("extend 2 --generations 1000 --coordinator {url}")).expect(0);
    let long = page(url, "/experiments/2/runs/0/1");
    assert!(long.contains("126 of 1,001 generations are drawn"));
    assert!(many.len() < 100_000 && long.len() < 100_000);

    sandbox.run(&format!("delete 2 --coordinator {url}")).expect(0);
    wait_until("the page to go", || status(url, "GET /experiments/2/runs/0/1", &[]) == 404);
}
