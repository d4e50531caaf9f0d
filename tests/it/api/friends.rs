//! The `friends` claim of a player token.

use serde_json::{Value, json};

use crate::support::*;

const RANKING: &str = "/v1/boards/weekly/ranking";

fn with_friends(friends: Value) -> String {
    sign(json!({"sub": "me", "exp": 4e9, "friends": friends}), JWT_SECRET)
}

#[tokio::test]
async fn a_player_is_ranked_among_the_friends_in_their_token_as_by_among() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 1000})).await;
    app.send([xp("me", 5), xp("a,b", 9), xp(7, 5), xp("stranger", 99), xp("cheat", 50)]).await;
    app.call("PUT", "/v1/users/cheat/hidden", "").await.ok();
    let token = with_friends(json!(["a,b", 7, "7", "me", "idle", "cheat"]));
    let player = app.with(&token);
    let ranking = player.ranking("friends=true").await;
    assert_eq!(lines(&ranking), "1 a,b 9, 2 7 5, 2 me 5");
    assert_eq!(ranking, app.ranking("user_id=me&among=a,b&among=7&among=idle&among=cheat").await);
    assert_eq!(player.ranking("friends=false").await, app.ranking("user_id=me").await);
    assert_eq!(lines(&app.with(&with_friends(json!([]))).ranking("friends=true").await), "1 me 5");
    let most = app.with(&with_friends(Value::from_iter(0..200)));
    assert_eq!(lines(&most.ranking("friends=true").await), "1 7 5, 1 me 5");

    let mut by_header = player.stream(&format!("{RANKING}/stream?friends=true")).await;
    let mut by_address = app.anonymous().stream(&format!("{RANKING}/stream?friends=true&access_token={token}")).await;
    assert_eq!([by_header.next().await.unwrap(), by_address.next().await.unwrap()], [ranking.clone(), ranking]);
    app.send([xp("idle", 6)]).await;
    for stream in [&mut by_header, &mut by_address] {
        stream.until(|ranking| lines(ranking) == "1 a,b 9, 2 idle 6, 3 7 5, 3 me 5").await;
    }
}

#[tokio::test]
async fn a_bad_claim_is_named_and_spoils_nothing_else() {
    let (_world, app) = World::start().await;
    for (token, cause) in [
        (token("me", "2027-01-01T00:00:00Z"), "has no friends claim"),
        (with_friends(json!("a,b")), "not a list"),
        (with_friends(Value::from_iter(0..201)), "names 201 friends, and may name at most 200"),
        (with_friends(json!(["a", {"id": 1}])), "friends[1]: it must be text or an integer"),
        (with_friends(json!([""])), "friends[0]: it must be 1 to 128 bytes"),
    ] {
        let player = app.with(&token);
        player.get(&format!("{RANKING}?friends=true")).await.problem(400, cause);
        player.get(&format!("{RANKING}/stream?friends=true")).await.problem(400, cause);
        player.get(RANKING).await.ok();
    }
    app.get(&format!("{RANKING}?user_id=me&friends=true")).await.problem(400, "name the friends in among");
    let player = app.with(&with_friends(json!(["a"])));
    player.get(&format!("{RANKING}?friends=true&among=b")).await.problem(400, "cannot be combined with among");
    player.get(&format!("{RANKING}?friends=true&user_id=a")).await.problem(403, "own user");
}

#[tokio::test]
async fn the_token_command_writes_the_claim() {
    let (world, app) = World::start().await;
    app.send([xp("me", 5), xp("a,b", 9), xp(-7, 1), xp("stranger", 99)]).await;
    let make = ["token", "me", "--jwt-secret", JWT_SECRET, "--expires-in", "2000000000"];
    let token = world.cli(&[&make[..], &["--friend", "a,b", "--friend", "-7"]].concat()).await.ok();
    assert_eq!(lines(&app.with(token.trim()).ranking("friends=true").await), "1 a,b 9, 2 me 5, 3 -7 1");
    world.cli(&[&make[..], &["--friend", "x"].repeat(201)].concat()).await.fails_with("at most 200");
}
