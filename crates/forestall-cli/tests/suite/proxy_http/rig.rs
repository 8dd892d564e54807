//! The proxy between two plain sockets, so that a test plays both the client and the server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::Duration;

use forestall_store::Store;
use serde_json::{Value as Json, json};

use crate::harness::Folder;

const POLICY: &str = r#"
version: 1
on_error: reject
lock_timeout: 1s
lookups:
  order: {params: [id], tool: get_order}
gates:
  - {name: never, tools: wipe, rules: [{require: "false", message: No wiping.}]}
  - {name: after_read, tools: edit, rules: [{require: "called('read')", message: Read first.}]}
  - {name: once, tools: pay, lock: "'till'", rules: [{require: "size(history) == 0", message: Paid.}]}
  - {name: open, tools: ship, rules: [{require: "order(args.id).open", message: Closed.}]}
  - {name: asks, tools: wire, rules: [{require: "false", otherwise: ask}]}
  - {name: admin, tools: grant, rules: [{require: "context.user == 'root'", message: Not root.}]}
"#;

pub(super) struct Rig {
    proxy: Child,
    address: String,
    pub(super) server: Option<TcpListener>,
    log: Option<std::thread::JoinHandle<String>>,
    folder: Folder,
}

pub(super) struct Peer(BufReader<TcpStream>);

pub(super) fn call(id: u32, tool: &str) -> String {
    let params = json!({"name": tool, "arguments": {"id": "é"}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

impl Rig {
    pub(super) fn start(flags: &[&str]) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", server.local_addr().unwrap());
        let folder = Folder::new().with("gates.yaml", POLICY);
        let arguments = [
            "proxy",
            "gates.yaml",
            "--listen",
            "127.0.0.1:0",
            "--upstream",
            &url,
            "--store",
            "s.db",
        ];
        let mut proxy = folder.command(&arguments).args(flags).spawn().unwrap();
        let mut log = BufReader::new(proxy.stderr.take().unwrap()).lines().map(Result::unwrap);
        let line = log.find(|line| line.contains("listening on")).unwrap();
        let shown = log.inspect(|line| eprintln!("{line}"));
        let log = Some(std::thread::spawn(move || shown.collect()));
        let address = line.split('/').nth(2).unwrap().to_owned();
        Self { proxy, address, server: Some(server), log, folder }
    }

    pub(super) fn approve(&self, decision: i64) {
        let store = Store::existing(self.folder.path().join("s.db").to_str()).unwrap();
        let answering = store.answer(decision, true, None, None);
        assert!(tokio::runtime::Runtime::new().unwrap().block_on(answering).unwrap());
    }

    /// Ends the proxy, and gives what it logged while it served.
    pub(super) fn into_log(mut self) -> String {
        self.proxy.kill().unwrap();
        self.log.take().unwrap().join().unwrap()
    }

    /// HTTP/1.0, whose responses are not chunked.
    pub(super) fn request(&self, start: &str, headers: &[&str], body: &str) -> Peer {
        let mut client = Peer::new(TcpStream::connect(&self.address).unwrap());
        let length = format!("content-length: {}", body.len());
        let head = [&[length.as_str()], headers].concat().join("\r\n");
        client.write(&format!("{start} HTTP/1.0\r\n{head}\r\n\r\n{body}"));
        client
    }

    pub(super) fn post(&self, headers: &[&str], body: &str) -> Peer {
        self.request("POST /mcp", headers, body)
    }

    /// The next request to reach the server, with its head and its body.
    pub(super) fn receive(&self) -> (Peer, String, String) {
        let listener = self.server.as_ref().unwrap().try_clone().unwrap();
        let (sender, accepted) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(listener.accept().unwrap().0));
        let mut server = Peer::new(accepted.recv_timeout(PATIENCE).unwrap());
        let head = server.until("\r\n\r\n");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        server.0.read_exact(&mut body).unwrap();
        (server, head, String::from_utf8(body).unwrap())
    }

    /// Answers the next request with `result`, and gives its head.
    pub(super) fn answer(&self, result: &Json) -> String {
        let (server, head, body) = self.receive();
        let request: Json = serde_json::from_str(&body).unwrap();
        server.reply("200 OK", &json!({"id": request["id"], "result": result}).to_string());
        head
    }

    #[track_caller]
    pub(super) fn passes(&self, headers: &[&str], tool: &str) {
        let client = self.post(headers, &call(9, tool));
        self.answer(&json!({"content": [{"type": "text", "text": "done"}]}));
        client.gets(200, "done");
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.proxy.kill().unwrap();
        self.proxy.wait().unwrap();
    }
}

/// Only so that a broken proxy fails a test in place of hanging it.
const PATIENCE: Duration = Duration::from_secs(20);

impl Peer {
    fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub(super) fn write(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    pub(super) fn reply(mut self, status: &str, body: &str) {
        self.write(&format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}"));
    }

    pub(super) fn start_stream(&mut self) {
        self.write(
            "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n",
        );
    }

    pub(super) fn until(&mut self, end: &str) -> String {
        let mut bytes = Vec::new();
        while !bytes.ends_with(end.as_bytes()) {
            bytes.push(self.0.by_ref().bytes().next().unwrap().unwrap());
        }
        String::from_utf8(bytes).unwrap()
    }

    pub(super) fn rest(self) -> String {
        std::io::read_to_string(self.0).unwrap()
    }

    #[track_caller]
    pub(super) fn gets(self, status: u16, text: &str) -> String {
        let response = self.rest();
        assert!(response.starts_with(&format!("HTTP/1.0 {status}")), "{response}");
        assert!(response.contains(text), "no `{text}` in:\n{response}");
        response
    }
}
