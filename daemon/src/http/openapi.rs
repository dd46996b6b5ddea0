//! `/openapi.json`: the API as its handlers describe it, with what they all share.

use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, Required, ResponseBuilder};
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
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    api
}
