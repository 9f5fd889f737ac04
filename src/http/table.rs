//! The routes of the native API. The router and the OpenAPI document are both made from it, and a route's parameters,
//! body, answer and role are read off its handler's signature, so the two cannot drift apart.

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};

use super::openapi::{Input, Operation, Output};
use super::{App, Result};

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    /// The handler's path in the crate, whose last two parts name the operation.
    pub handler: &'static str,
    pub describe: fn(&mut Operation),
    serve: MethodRouter<App>,
}

#[derive(Default)]
pub struct Table {
    pub routes: Vec<Route>,
}

impl Table {
    pub fn add<H, T: 'static, A>(&mut self, method: Method, path: &'static str, handler: H, summary: &'static str)
    where
        H: Handler<T, App> + Signature<A>,
    {
        let serve = on(MethodFilter::try_from(method.clone()).expect("routes use the standard methods"), handler);
        self.routes.push(Route {
            method,
            path,
            summary,
            handler: std::any::type_name::<H>(),
            describe: H::describe,
            serve,
        });
    }

    pub fn into_router(self) -> Router<App> {
        self.routes.into_iter().fold(Router::new(), |router, route| router.route(route.path, route.serve))
    }
}

/// A handler whose arguments and answer can describe themselves.
pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signatures {
    ($(($($argument:ident),+))*) => {$(
        impl<H, F, R: Output, $($argument: Input),+> Signature<($($argument,)+)> for H
        where
            H: Fn($($argument),+) -> F,
            F: Future<Output = Result<R>>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)+
                R::describe(operation);
            }
        }
    )*};
}

signatures!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));
