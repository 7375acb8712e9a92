//! Tables and views through their life: names, creates, registers, drops and purges.

mod clients;
mod crashes;
mod creates;
mod names;
mod purges;
mod rebuilds;
mod refused_drops;
mod views;
