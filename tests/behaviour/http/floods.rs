//! One caller cannot crowd out the others. `benches/run floods` measures what a flood costs them.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn a_caller_that_is_refused_too_often_is_shed_and_no_other_is() {
    let (world, _) = World::with_orders(&[("limits.refusals_per_second", "2")]).await;
    let flooder = world.principal("flooder", &[]).await;
    for _ in 0..6 {
        flooder.get("$/missing").await.is(404);
    }
    let meanwhile = async {
        pause(200).await;
        world.admin.get("$/orders").await.is(200);
        world.admin.get("$/missing").await.is(404);
    };
    let replies = tokio::join!(
        join_all((0..60).map(|_| flooder.get("$/missing"))),
        meanwhile
    )
    .0;

    let shed: Vec<_> = replies
        .into_iter()
        .filter(|reply| reply.status != 404)
        .collect();
    assert!((30..60).contains(&shed.len()), "{}", shed.len());
    for reply in shed {
        reply.refused(429, "limits.refusals_per_second");
    }
}

#[tokio::test]
async fn one_caller_cannot_take_every_place_in_flight() {
    let (world, _) = World::with_orders(&[("limits.requests_in_flight", "16")]).await;
    let flooder = world.principal("flooder", &[("viewer", SALES)]).await;
    let other = world.other_workspace("other").await;
    world
        .upstream_proxy
        .rule(|_| Some(Fault::StallBefore(2000)));

    let flood = join_all((0..40).map(|_| flooder.get("$/orders")));
    let meanwhile = async {
        pause(700).await;
        other.get("~/namespaces").await.is(200);
    };
    let statuses: Vec<_> = tokio::join!(flood, meanwhile)
        .0
        .iter()
        .map(|reply| reply.status)
        .collect();
    let served = statuses.iter().filter(|status| **status == 200).count();
    assert!(
        (8..16).contains(&served) && statuses.contains(&429),
        "{statuses:?}"
    );
}
