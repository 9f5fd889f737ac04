//! Assembles the OpenAPI 3.1 document from the route table.

use axum::extract::State;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::table::Table;
use super::{App, Problem};
use crate::store::Role;

/// A handler's argument.
pub trait Input {
    fn describe(operation: &mut Operation);
}

/// A handler's answer.
pub trait Output {
    fn describe(operation: &mut Operation);
}

impl Input for State<App> {
    fn describe(_: &mut Operation) {}
}

/// One route's entry in the document, while it is being written.
pub struct Operation<'d> {
    path: &'static str,
    entry: Value,
    parameters: Vec<Value>,
    components: &'d mut SchemaGenerator,
}

/// Written out in place: a type may be read more leniently than it is written, under the same name.
pub fn request_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().subschema_for::<T>().to_value()
}

impl Operation<'_> {
    pub fn needs(&mut self, role: Role) {
        self.entry["security"] = json!([{"token": []}]);
        self.entry["x-role"] = json!(role);
        self.entry["description"] = format!("Needs the role {role}, or a higher one.").into();
        self.refuses(401, "The token is missing, unknown or revoked, or its task has ended");
        if role > Role::Viewer {
            self.refuses(403, "The token's role is too weak");
            self.refuses(409, "The request does not fit the present state of things");
        }
    }

    /// `schema` is a tuple's where the path has several.
    pub fn path_parameters(&mut self, schema: &Value) {
        let names = self.path.split('/').filter_map(|step| step.strip_prefix('{')?.strip_suffix('}'));
        for (position, name) in names.enumerate() {
            let schema = schema["prefixItems"].get(position).unwrap_or(schema);
            self.parameters.push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
        }
        self.takes_input();
    }

    pub fn query_parameters(&mut self, schema: &Value) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            let mut property = property.clone();
            // A query has no null: a parameter is left out instead.
            if let Some(kind) = property["type"].get(0).cloned() {
                property["type"] = kind;
            }
            if let Some(choices) = property.get_mut("enum").and_then(Value::as_array_mut) {
                choices.retain(|choice| !choice.is_null());
            }
            let description = property.get("description").cloned().unwrap_or_else(|| "".into());
            self.parameters.push(
                json!({"name": name, "in": "query", "required": required, "description": description, "schema": property}),
            );
        }
        self.takes_input();
    }

    pub fn body(&mut self, media_type: &str, schema: &Value) {
        let required = schema["type"] != "object" || schema.get("required").is_some();
        self.entry["requestBody"] = json!({"required": required, "content": {media_type: {"schema": schema}}});
        self.takes_input();
        self.refuses(408, "The body came too slowly");
        self.refuses(413, "The body is too large");
    }

    pub fn response_schema<T: JsonSchema>(&mut self) -> Value {
        self.components.subschema_for::<T>().to_value()
    }

    pub fn answer(&mut self, media_type: &str, schema: &Value) {
        self.entry["responses"]["200"] = json!({"description": "Done", "content": {media_type: {"schema": schema}}});
    }

    fn takes_input(&mut self) {
        self.refuses(400, "The request is wrong in itself");
        self.refuses(404, "Something that it names does not exist");
    }

    fn refuses(&mut self, status: u16, when: &str) {
        let content = json!({"application/json": {"schema": self.response_schema::<Problem>()}});
        self.entry["responses"][status.to_string()] = json!({"description": when, "content": content});
    }
}

pub fn document(table: &Table) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut components = settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into();
    let mut paths = Map::new();
    for route in &table.routes {
        let mut steps = route.handler.rsplit("::");
        let (verb, subject) = (steps.next().unwrap_or_default(), steps.next().unwrap_or_default());
        let id = format!("{subject}_{verb}");
        let entry = json!({"operationId": id, "tags": [subject], "summary": route.summary, "security": []});
        let mut operation = Operation { path: route.path, entry, parameters: Vec::new(), components: &mut components };
        (route.describe)(&mut operation);
        operation.refuses(503, "The store is full, locked or out of reach; try again");
        let Operation { mut entry, parameters, .. } = operation;
        entry["parameters"] = parameters.into();
        entry["responses"].sort_all_objects();
        paths.entry(route.path).or_insert(Value::Null)[route.method.as_str().to_lowercase()] = entry;
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "nightdesk", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": components.take_definitions(true),
        },
    })
}
