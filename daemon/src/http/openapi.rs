//! `/openapi.json`: the API as its handlers describe it, with what they all share.

use axum::http::Method;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::{KnownFormat, ObjectBuilder, SchemaFormat, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, Required, ResponseBuilder};
use utoipa::{OpenApi, PartialSchema};

use super::Routes;
use crate::api::Problem;

#[derive(OpenApi)]
#[openapi(
    info(title = "revisor"),
    components(schemas(
        Problem,
        revisor_rules::Action,
        revisor_rules::induce::Effort,
        revisor_rules::export::Format,
        revisor_rules::export::Form
    ))
)]
struct Description;

pub fn description() -> utoipa::openapi::OpenApi {
    let mut api =
        Routes::with_openapi(Description::openapi()).merge(super::routes()).into_openapi();
    api.info.license = None;
    api.components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new()
        .description("Why it was not done")
        .content("application/problem+json", problem)
        .build();
    let kb = ParameterBuilder::new()
        .name("kb")
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(String::schema()))
        .build();
    for (route, path) in &mut api.paths.paths {
        path.parameters = route.contains("{kb}").then(|| vec![kb.clone().into()]);
    }
    for (route, _, operation) in operations(&mut api) {
        operation.responses.responses.insert("default".into(), refusal.clone().into());
        if !matches!(route, "/healthz" | "/readyz") {
            // A read needs no token on a loopback address.
            let token = SecurityRequirement::new("token", [""; 0]);
            operation.security.get_or_insert_with(|| vec![token, SecurityRequirement::default()]);
        }
        if operation.tags.iter().flatten().any(|tag| tag == "changes") {
            operation.parameters.get_or_insert_default().push(if_match().into());
        }
        describe_upload(operation);
        describe_download(operation);
    }
    api
}

/// Each with its route and its method.
pub fn operations(
    api: &mut utoipa::openapi::OpenApi,
) -> impl Iterator<Item = (&str, Method, &mut Operation)> {
    api.paths.paths.iter_mut().flat_map(|(route, path)| {
        let by_method = [
            (Method::GET, &mut path.get),
            (Method::POST, &mut path.post),
            (Method::PUT, &mut path.put),
            (Method::DELETE, &mut path.delete),
        ];
        by_method
            .into_iter()
            .filter_map(|(method, operation)| Some((route.as_str(), method, operation.as_mut()?)))
    })
}

pub fn inline<T>(item: &RefOr<T>) -> Option<&T> {
    match item {
        RefOr::T(item) => Some(item),
        RefOr::Ref(_) => None,
    }
}

fn if_match() -> Parameter {
    ParameterBuilder::new()
        .name("If-Match")
        .parameter_in(ParameterIn::Header)
        .description(Some(
            "A version number in double quotes. At any other version, the answer is 412.",
        ))
        .schema(Some(String::schema()))
        .build()
}

/// The daemon tells a file's format by its name and content. Generators of clients know only this
/// media type for a body of bytes.
fn describe_upload(operation: &mut Operation) {
    let Some(RefOr::T(body)) = &mut operation.request_body else { return };
    if !body.content.contains_key("application/json") {
        body.content = [any_bytes()].into();
    }
}

/// They skip an answer whose media type they do not know, unless it may be taken as bytes.
fn describe_download(operation: &mut Operation) {
    let Some(RefOr::T(answer)) = operation.responses.responses.get_mut("200") else { return };
    if answer
        .content
        .keys()
        .any(|known| matches!(known.as_str(), "application/toml" | "application/jsonl"))
    {
        answer.content.extend([any_bytes()]);
    }
}

fn any_bytes() -> (String, RefOr<Content>) {
    let format = SchemaFormat::KnownFormat(KnownFormat::Binary);
    let bytes = ObjectBuilder::new().schema_type(Type::String).format(Some(format));
    ("application/octet-stream".to_owned(), Content::new(Some(bytes)).into())
}
