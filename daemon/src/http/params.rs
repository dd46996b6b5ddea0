//! What a request says in its path and its query string.

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::api::{Code, Problem};
use crate::intake::Dialect;

/// The query string. An unknown key is an error, since a mistyped `dry_run` must not apply a change.
pub struct Params<T>(pub T);

/// The query string of a route that takes a file, with the keys that say how to read it.
pub struct FileParams<T>(pub T, pub Dialect);

fn parse<T: DeserializeOwned>(
    parts: &Parts,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<T, Problem> {
    // `key=` says nothing, and a bare `key` switches it on.
    let pair = |pair: &str| match pair.split_once('=') {
        Some((key, value)) => (is_wanted(key) && !value.is_empty()).then(|| pair.to_owned()),
        None => (is_wanted(pair) && !pair.is_empty()).then(|| format!("{pair}=true")),
    };
    let pairs: Vec<String> =
        parts.uri.query().unwrap_or_default().split('&').filter_map(pair).collect();
    serde_urlencoded::from_str(&pairs.join("&")).map_err(|error| {
        Code::BadRequest.because(format!("the query string is not valid: {error}"))
    })
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parse(parts, |_| true).map(Self)
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for FileParams<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let is_dialect =
            |key: &str| matches!(key, "encoding" | "separator" | "header_row" | "sheet");
        Ok(Self(parse(parts, |key| !is_dialect(key))?, parse(parts, is_dialect)?))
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
