//! Random histories under every policy, compared with the naive reference.

use fastrand::Rng;
use serde_json::json;

use crate::support::{reference::*, *};

async fn send_events(app: &Instance, model: &mut Model, rng: &mut Rng) {
    let (mut batch, mut accepted) = (Vec::new(), 0);
    for _ in 0..rng.u8(1..25) {
        let event = Event::random(rng, DAYS);
        batch.push(event.json());
        accepted += u64::from(model.record(event));
    }
    assert_eq!(app.send(batch).await["accepted"], accepted);
}

async fn act(app: &Instance, model: &mut Model, rng: &mut Rng) {
    let (day, user) = (rng.u32(DAYS), rng.u8(..14).to_string());
    match rng.u8(..20) {
        0 | 1 => {
            let (last, choice) = (rng.u32(day..=*DAYS.end()), rng.u64(..));
            let (policy, carry_over) = (random_policy(rng, choice), json!(any(rng, &[0.0, 0.1, 0.333])));
            let order = json!({"from": label(day), "to": label(last), "policy": policy, "carry_over": carry_over});
            app.call("POST", "/v1/boards/daily/rebuilds", order).await.ok();
            for (_, rules) in model.rules.range_mut(day..=last) {
                (rules.policy, rules.carry_over) = (policy.clone(), carry_over.clone());
            }
        }
        2 | 3 => {
            let groups = rng.u32(1..5);
            app.call("POST", "/v1/boards/daily/regroups", json!({"period": label(day), "total_groups": groups}))
                .await
                .ok();
            model.rules.get_mut(&day).unwrap().groups = groups;
        }
        4 | 5 => {
            let hide = !model.hidden.remove(&user) && model.hidden.insert(user.clone());
            app.call(if hide { "PUT" } else { "DELETE" }, &format!("/v1/users/{user}/hidden"), "").await.ok();
        }
        6 => {
            app.call("DELETE", &format!("/v1/users/{user}"), "").await.ok();
            model.ledger.retain(|event| event.user != user);
            model.hidden.remove(&user);
            model.erased.insert(user);
        }
        _ => send_events(app, model, rng).await,
    }
}

#[tokio::test]
async fn every_settled_state_equals_the_reference() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let (world, one) = World::start().await;
        let rules = Rules {
            policy: random_policy(&mut rng, seed),
            carry_over: json!(if seed < 4 { 0.0 } else { 0.5 }),
            groups: 2,
        };
        one.put_board("daily", json!({"window": "day", "total_groups": rules.groups, "policy": rules.policy, "carry_over": rules.carry_over})).await;
        let instances = [one, world.instance(&[]).await];
        let mut model = Model { rules: DAYS.map(|day| (day, rules.clone())).collect(), ..Model::default() };

        for checkpoint in 0..5 {
            for _ in 0..12 {
                act(&instances[rng.usize(..2)], &mut model, &mut rng).await;
            }
            let app = &instances[checkpoint % 2];
            app.settle().await;
            for (day, group) in
                model.rules.iter().flat_map(|(day, rules)| (0..rules.groups).map(move |group| (*day, group)))
            {
                let ranking = app.get(&format!("/v1/boards/daily/groups/{group}?period={}", label(day))).await.ok();
                let served: Vec<_> = ranking["entries"].as_array().unwrap().iter().map(place).collect();
                assert_eq!(
                    served,
                    model.ranking(day, group),
                    "seed {seed}, checkpoint {checkpoint}, day {day}, group {group}"
                );
            }
        }
        world.verify().await;
    }
}
