//! What a request says in its path, its query string and its headers.

use std::collections::HashMap;

use axum::extract::{FromRequestParts, Path};
use axum::http::Method;
use axum::http::header::IF_MATCH;
use axum::http::request::Parts;
use revisor_rules::Fault;
use revisor_rules::quote::{quoted, quoted_list};
use serde::de::DeserializeOwned;
use utoipa::IntoParams;
use utoipa::openapi::OpenApi;
use utoipa::openapi::path::{Parameter, ParameterIn};

use crate::api::{Code, Problem};
use crate::model::Version;
use crate::reviser::Precondition;

/// A bare one of these is switched on.
const SWITCHES: [&str; 4] = ["dry_run", "force", "stage", "wait"];

/// The names of the query parameters of each route, as the API's description gives them.
pub struct KnownParams(HashMap<String, Vec<(Method, Vec<String>)>>);

impl KnownParams {
    pub fn of(api: &mut OpenApi) -> Self {
        let mut routes: HashMap<String, Vec<_>> = HashMap::new();
        for (route, method, operation) in super::openapi::operations(api) {
            let parameters =
                operation.parameters.iter().flatten().filter_map(super::openapi::inline);
            let in_query = parameters.filter(|p| p.parameter_in == ParameterIn::Query);
            let names = in_query.map(|parameter| parameter.name.clone()).collect();
            routes.entry(route.to_owned()).or_default().push((method, names));
        }
        Self(routes)
    }

    /// A mistyped `dry_run`, or a script's empty variable, must not turn one request into another.
    pub fn check(&self, route: &str, method: &Method, query: &str) -> Result<(), Problem> {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        let methods = self.0.get(route).into_iter().flatten();
        let Some((_, names)) = methods.into_iter().find(|(own, _)| own == method) else {
            return Ok(());
        };
        for (key, value) in pairs(query)? {
            let fault = if !names.contains(&key) {
                let nearest =
                    revisor_rules::spelling::nearest(&key, names.iter().map(String::as_str));
                let fault = Fault::new(format!("this route has no parameter {}", quoted(&key)));
                let fault = if names.is_empty() {
                    fault
                } else {
                    fault.hint(format!("it takes {}", quoted_list(names)))
                };
                fault.did_you_mean(nearest)
            } else if value.is_empty() {
                Fault::new(format!("the parameter {} is empty", quoted(&key)))
                    .hint("give it a value, or leave it out")
            } else {
                continue;
            };
            return Err(Code::BadRequest.because(fault));
        }
        Ok(())
    }
}

fn pairs(query: &str) -> Result<Vec<(String, String)>, Problem> {
    let spelled_out = |pair: &str| {
        if SWITCHES.contains(&pair) { format!("{pair}=true") } else { pair.to_owned() }
    };
    let query: Vec<String> = query.split('&').map(spelled_out).collect();
    serde_urlencoded::from_str(&query.join("&")).map_err(invalid)
}

fn invalid(error: impl std::fmt::Display) -> Problem {
    Code::BadRequest.because(format!("the query string is not valid: {error}"))
}

/// Those parameters of the query string that are fields of `T`.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned + IntoParams + Default, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let Some(query) = parts.uri.query() else { return Ok(Self(T::default())) };
        let fields: Vec<Parameter> = T::into_params(|| None);
        let mut own = pairs(query)?;
        own.retain(|(key, _)| fields.iter().any(|field| field.name == *key));
        let parse = |pairs: &[(String, String)]| {
            serde_urlencoded::from_str::<T>(
                &serde_urlencoded::to_string(pairs).expect("they are texts"),
            )
        };
        parse(&own).map(Self).map_err(|error| {
            // The error does not say which parameter it is about.
            match own.iter().find(|pair| parse(std::slice::from_ref(pair)).is_err()) {
                Some((key, _)) => invalid(format_args!("{}: {error}", quoted(key))),
                None => invalid(error),
            }
        })
    }
}

/// `If-Match`, whose tags are version numbers. Any other tag matches nothing.
impl<S: Sync> FromRequestParts<S> for Precondition {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        if !parts.headers.contains_key(IF_MATCH) {
            return Ok(Self::None);
        }
        let lines = parts.headers.get_all(IF_MATCH).iter().filter_map(|line| line.to_str().ok());
        let tags: Vec<&str> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
        if tags == ["*"] {
            return Ok(Self::Exists);
        }
        let versions = tags.iter().filter_map(|tag| tag.trim_matches('"').parse().ok());
        Ok(Self::OneOf(versions.map(Version).collect()))
    }
}

/// The number of a held change, from the path.
pub struct HeldId(pub u64);

impl<S: Send + Sync> FromRequestParts<S> for HeldId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::<(String, u64)>::from_request_parts(parts, state).await;
        let Path((_, id)) =
            path.map_err(|_| Code::NotFound.because("a held change is named by its number"))?;
        Ok(Self(id))
    }
}

pub fn page_size(asked: Option<usize>, usual: usize, most: usize) -> Result<usize, Problem> {
    match asked {
        Some(size) if size > most => Err(Code::InvalidQuery
            .because(format!("`limit` is {size}, and a page holds at most {most}"))),
        size => Ok(size.unwrap_or(usual.min(most))),
    }
}
