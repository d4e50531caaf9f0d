use super::*;

#[tokio::test]
async fn each_action_on_a_user_has_a_command_and_is_logged() {
    let world = World::new().await;
    world
        .cli_reading(&["import", "-", "--period", "2025-W02"], "event_id,user_id,amount\na,owl,5\nb,guest,7")
        .await
        .ok();
    let profiles = "\u{feff}{\"user_id\": \"owl\", \"profile\": {\"name\": \"부엉이\"}}\r\n";
    let utf16 = Vec::from_iter(profiles.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(world.cli_reading(&["users", "profiles", "-"], utf16).await.ok(), "Stored 1 profile.\n");
    world.cli_reading(&["users", "profiles", "-"], "user_id,name").await.fails_with("no column named like profile.KEY");

    let merged = world.cli(&["users", "merge", "owl", "--from", "guest", "--log", "info"]).await;
    assert!(merged.stdout.starts_with("Moved 1 event") && merged.stderr.contains("user.merged"), "{merged:?}");
    world.cli(&["users", "hide", "owl"]).await.ok();
    let shown: Value = serde_json::from_str(&world.cli(&["users", "show", "owl"]).await.ok()).unwrap();
    assert_eq!(
        shown,
        json!({"user_id": "owl", "profile": {"name": "부엉이"}, "hidden": true, "attributes": {}, "opted_out": []})
    );
    assert_eq!(world.cli(&["users", "events", "owl"]).await.ok().lines().count(), 2);

    world.cli(&["users", "unhide", "owl"]).await.ok();
    world.cli(&["users", "erase", "owl"]).await.ok();
    world.cli(&["users", "show", "guest"]).await.fails_with("nothing is known");
    let audit = world.cli(&["audit"]).await.ok();
    assert!(audit.lines().count() == 5 && audit.contains("cli    user.erased") && !audit.contains("owl"), "{audit}");
}
