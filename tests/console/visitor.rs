//! A browser without the browser: it keeps its session's cookie, follows no redirect, and sends forms.

use ureq::http::Request;
use url::form_urlencoded::Serializer;

use crate::support::{Answer, Desk, Runner};

pub struct Visitor {
    pub url: String,
    pub cookie: String,
    /// What its pages' forms carry.
    pub proof: String,
}

pub fn encoded(fields: &[(&str, &str)]) -> String {
    Serializer::new(String::new()).extend_pairs(fields).finish()
}

impl Visitor {
    pub fn stranger(runner: &Runner) -> Self {
        Self { url: runner.url.clone(), cookie: String::new(), proof: String::new() }
    }

    /// Signs in with a new token, which is named after its role in lower case.
    pub fn with_role(desk: &Desk, runner: &Runner, role: &str) -> Self {
        Self::signed_in(runner, ("token", &desk.client(runner, role).token))
    }

    #[track_caller]
    pub fn signed_in(runner: &Runner, secret: (&str, &str)) -> Self {
        let mut visitor = Self::stranger(runner);
        visitor.cookie =
            visitor.post("/sign-in", &[secret]).leads_to("/").header("set-cookie").split(';').next().unwrap().into();
        visitor.proof = visitor.page("/").split("name=\"csrf\" value=\"").nth(1).unwrap()[..64].into();
        visitor
    }

    pub fn send(&self, path: &str, headers: &[(&str, &str)], body: Option<&str>) -> Answer {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0).build().into();
        let request = Request::builder().uri(format!("{}{path}", self.url)).header("Cookie", &self.cookie);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match body {
            Some(body) => agent.run(request.method("POST").body(body).unwrap()),
            None => agent.run(request.body(()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Answer { status: head.status.as_u16(), headers: head.headers, text: body.read_to_string().unwrap() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(path, &[], None)
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        self.get(path).shows(200, "<main").text
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        self.send(path, &[], Some(&encoded(&[&[("csrf", self.proof.as_str())], fields].concat())))
    }

    pub fn upload(&self, path: &str, file_name: &str, content: &str) -> Answer {
        let part = "--edge\r\nContent-Disposition: form-data; name=";
        let body = format!(
            "{part}\"csrf\"\r\n\r\n{}\r\n{part}\"file\"; filename=\"{file_name}\"\r\n\r\n{content}\r\n--edge--\r\n",
            self.proof
        );
        self.send(path, &[("Content-Type", "multipart/form-data; boundary=edge")], Some(&body))
    }

    /// Sends the hidden fields of the last form on the page at `path`, as its button would.
    pub fn confirm(&self, page: &str, path: &str) -> Answer {
        let hidden = regex::Regex::new(r#"type="hidden" name="([^"]*)" value="([^"]*)""#).unwrap();
        let fields = hidden.captures_iter(page.rsplit("<form").next().unwrap()).map(|found| found.extract().1.into());
        self.send(path, &[], Some(&encoded(&fields.collect::<Vec<_>>())))
    }
}

pub trait Seen: Sized {
    fn header(&self, name: &str) -> &str;
    fn shows(self, status: u16, part: &str) -> Self;
    fn leads_to(self, path: &str) -> Self;
}

impl Seen for Answer {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    fn shows(self, status: u16, part: &str) -> Self {
        assert!(self.status == status && self.text.contains(part), "expected {status} with {part:?}: {self:?}");
        self
    }

    #[track_caller]
    fn leads_to(self, path: &str) -> Self {
        assert_eq!((self.status, self.header("location")), (303, path), "{}", self.text);
        self
    }
}
