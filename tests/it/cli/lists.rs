//! `place` and `users profiles`, from tables.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn leagues_are_set_from_a_table_of_any_length() {
    let (world, app) = World::start().await;
    app.put_board("cup", json!({"close_after": 600, "leagues": [{"name": "bronze", "promote": 1}, {"name": "gold"}]}))
        .await;
    let place = async |board, file: &str| world.cli_reading(&["place", "-", "--board", board], file).await;
    let file = format!(
        "Leagues\r\nUser ID;League;Note\r\n{}",
        String::from_iter((0..10_001).map(|id| format!("{id};gold;\r\n")))
    );

    place("weekly", &file).await.fails_with(r#"line 3: league: "gold" is unknown: the board weekly has no leagues"#);
    place("cup", &format!("{file}x;Iron"))
        .await
        .fails_with(r#"line 10004: league: "Iron" is unknown: the board cup has only ["bronze", "gold"]"#);
    place("cup", "user_id,tier\na,gold").await.fails_with("no column \"league\"");
    place("cup", "user_id,league\n1.2E+17,gold").await.fails_with("has rounded");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.audit_log WHERE action = 'user.placed'").await, "0");

    assert_eq!(place("cup", &file).await.ok(), "Set the next league of 10001 users.\n");
    app.send([xp("10000", 5)]).await;
    assert_eq!(world.sql("SELECT league FROM weekboard.standings WHERE board = 'cup'").await, "gold");
}

#[tokio::test]
async fn profiles_and_attributes_are_set_from_a_table() {
    let world = World::new().await;
    let store = async |file: &str| world.cli_reading(&["users", "profiles", "-"], file).await;
    store("user_id,name\n7,Owl").await.fails_with("no column named like profile.KEY or attributes.KEY");
    store("USER_ID,ATTRIBUTES.REGION\n7,kr").await.fails_with(r#"write it as "attributes.region""#);
    store("user_id,profile.name\n7,Owl\nThe end").await.fails_with("line 3: profile: is missing");
    let output = store("user_id,Profile.name,attributes.region,Email\n=\"007\",\"'=Owl, Jr\",kr,x\n8,Fox,NULL,").await;
    assert_eq!(output.stderr, "note: passing over the columns [\"Email\"]\n");
    store("user_id,attributes.class\n8,4").await.ok();
    let users = "SELECT user_id, profile, attributes FROM weekboard.user_profiles JOIN weekboard.user_attributes USING (user_id) ORDER BY 1";
    assert_eq!(
        world.sql(users).await,
        r#"007 {"name": "=Owl, Jr"} {"region": "kr"}, 8 {"name": "Fox"} {"class": "4"}"#
    );
}
