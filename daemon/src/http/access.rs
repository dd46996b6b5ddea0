//! Who may do what. A handler says what it needs by taking one of these extractors.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::request::Parts;

use super::App;
use crate::access::tokens::Right;
use crate::api::{Code, Problem, Source};
use crate::model::Name;
use crate::reviser::Reviser;

/// A caller who may read.
pub struct Visitor;

/// A caller who has the token that writes.
pub struct Operator(pub Source);

/// The kb that the path names, for a caller who may read.
pub struct FoundKb(pub Arc<Reviser>);

/// The name in the path, whether or not there is such a kb yet.
pub struct KbName(pub Name);

pub fn may_write(headers: &HeaderMap, app: &App) -> bool {
    right(headers, app) == Some(Right::Write)
}

fn right(headers: &HeaderMap, app: &App) -> Option<Right> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| app.tokens.right(token.trim_ascii()))?
}

/// A web page can point its own host name at 127.0.0.1, but cannot change the name that it sends.
fn is_local(parts: &Parts, app: &App) -> bool {
    let config = &app.kbs.services.config;
    let Some(host) = parts.headers.get(HOST).and_then(|host| host.to_str().ok()) else {
        return false;
    };
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()))
        .map_or(host, |(name, _)| name);
    config.listen.ip().is_loopback()
        && (name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
            || name.eq_ignore_ascii_case("localhost")
            || config.allowed_hosts.iter().any(|allowed| {
                allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(host)
            }))
}

impl FromRequestParts<Arc<App>> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        if is_local(parts, app) || right(&parts.headers, app).is_some() {
            return Ok(Self);
        }
        Err(Code::Unauthorized.because("send `Authorization: Bearer` with either token; only loopback and allowed hosts read without one"))
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let is_cli = parts
            .headers
            .get("user-agent")
            .is_some_and(|agent| agent.as_bytes().starts_with(b"revisor/"));
        match right(&parts.headers, app) {
            Some(Right::Write) => Ok(Self(if is_cli { Source::Cli } else { Source::Http })),
            Some(Right::Read) => Err(Code::Forbidden.because("the read token cannot do this")),
            None => Err(Code::Unauthorized
                .because("send `Authorization: Bearer` with the token from the data folder")),
        }
    }
}

async fn kb_in_path<T>(
    parts: &mut Parts,
    take: impl FnOnce(&str) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let params = RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|error| Code::BadRequest.because(error))?;
    take(params.iter().next().map_or("", |(_, name)| name))
}

impl FromRequestParts<Arc<App>> for FoundKb {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        Visitor::from_request_parts(parts, app).await?;
        kb_in_path(parts, |name| app.kbs.get(name).map(Self)).await
    }
}

impl FromRequestParts<Arc<App>> for KbName {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<App>) -> Result<Self, Problem> {
        kb_in_path(parts, |name| {
            Name::new(name).map(Self).map_err(|fault| Code::BadRequest.because(fault))
        })
        .await
    }
}
