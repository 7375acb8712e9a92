//! The two macros by which a feature is listed once, and then forgotten nowhere.

/// Declares `Features`, with a field for each service.
macro_rules! services {
    ($($name:ident: $service:ty,)+) => {
        /// Every feature's service.
        pub struct Features {
            $(pub $name: $service,)+
        }

        const _: () = {
            use std::sync::LazyLock;

            use crate::authorize::System;
            use crate::components::Components;
            use crate::features::service::Service;

            impl Features {
                pub fn new(components: &Components) -> anyhow::Result<Self> {
                    Ok(Self { $($name: Service::new(components)?,)+ })
                }

                /// Every admin route.
                pub fn routes() -> &'static [MountedRoute<Self>] {
                    static ROUTES: LazyLock<Vec<MountedRoute<Features>>> = LazyLock::new(|| {
                        let mut routes = Vec::new();
                        $(MountedRoute::mount(&mut routes, |all: &Features| &all.$name);)+
                        routes
                    });
                    &ROUTES
                }

                /// Has each service do the work that is left. What fails is due again next time.
                pub async fn reconcile(&self, system: &System) {
                    $(let _ = self.$name.reconcile(system).await;)+
                }
            }
        };
    };
}

/// Declares `AdminCommand`. A variant's name is its command's, and its comment is the help.
macro_rules! commands {
    ($($(#[doc = $help:literal])+ $name:ident($arguments:ty),)+) => {
        /// The commands that call the admin API.
        #[derive(clap::Subcommand)]
        pub enum AdminCommand {
            $($(#[doc = $help])+ $name($arguments),)+
        }

        impl AdminCommand {
            pub async fn run(
                self,
                output: crate::client::output::Output,
            ) -> anyhow::Result<crate::client::output::Exit> {
                match self {
                    $(Self::$name(command) => Box::pin(command.run(output)).await,)+
                }
            }
        }
    };
}

pub(super) use commands;
pub(super) use services;
