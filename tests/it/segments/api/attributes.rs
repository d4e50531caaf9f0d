use crate::segments::*;

async fn put(app: &Api, user: &str, attributes: impl ToString) -> Reply {
    app.call("PUT", &format!("/v1/users/{user}/attributes"), attributes).await
}

async fn attributes_of(app: &Api, user: &str) -> Value {
    app.get(&format!("/v1/users/{user}")).await.ok()["attributes"].clone()
}

#[tokio::test]
async fn they_are_replaced_kept_private_and_erased() {
    let (world, app) = World::start().await;
    put(&app, "owl", json!({"region": "atlantis", "class": "4b"})).await.ok();
    app.call("PUT", "/v1/users/owl/profile", json!({"name": "Owl"})).await.ok();
    app.send([xp("owl", 1), xp("fox", 2)]).await;
    assert_eq!(attributes_of(&app, "owl").await, json!({"region": "atlantis", "class": "4b"}));
    assert!(!app.ranking("user_id=fox").await.to_string().contains("atlantis"));

    for _ in 0..2 {
        put(&app, "owl", json!({"region": "atlantis"})).await.ok();
    }
    assert_eq!(world.sql("TABLE weekboard.user_attributes").await, r#"owl {"region": "atlantis"}"#);
    let audited = r#"user.attributes_changed owl {"names": ["class", "region"]}, user.attributes_changed owl {"names": ["class"]}"#;
    assert_eq!(world.sql("SELECT action, subject, detail FROM weekboard.audit_log ORDER BY id").await, audited);
    assert_eq!(world.tables_with("atlantis").await, "users");

    put(&app, "fox", json!({"class": "4b"})).await.ok();
    put(&app, "fox", "{}").await.ok();
    assert_eq!(attributes_of(&app, "fox").await, json!({}));
    app.call("DELETE", "/v1/users/owl", "").await.ok();
    assert_eq!(world.tables_with("atlantis").await, "");
}

#[tokio::test]
async fn an_item_has_a_profile_attributes_or_both() {
    let (_world, app) = World::start().await;
    let items = json!([
        {"user_id": "owl", "profile": {"name": "Owl"}, "attributes": {"region": "jp"}},
        {"user_id": "owl", "attributes": {"region": "kr"}},
        {"user_id": 7, "attributes": {"region": "kr"}},
    ]);
    assert_eq!(app.call("POST", "/v1/profiles", items).await.ok()["stored"], 2);
    app.call("POST", "/v1/profiles", json!([{"user_id": 7, "profile": {"name": "Fox"}}])).await.ok();
    for (user, name) in [("owl", "Owl"), ("7", "Fox")] {
        let found = app.get(&format!("/v1/users/{user}")).await.ok();
        assert_eq!((&found["profile"]["name"], &found["attributes"]), (&json!(name), &json!({"region": "kr"})));
    }
    let bad = json!([{"user_id": "bat", "attributes": {"region": "kr"}}, {"user_id": "ant"}]);
    app.call("POST", "/v1/profiles", bad).await.problem(422, "[1].profile: is required, unless");
    app.get("/v1/users/bat").await.problem(404, "nothing is known");
}

#[tokio::test]
async fn bad_ones_are_refused_by_name_and_never_quoted() {
    let (_world, app) = World::start().await;
    let many = |count: usize| Value::from_iter((0..count).map(|name| (name.to_string(), "secret")));
    put(&app, "owl", many(16)).await.ok();
    put(&app, "owl", json!({"region": "é".repeat(32)})).await.ok();
    for (attributes, cause) in [
        (many(17), "attributes: must be at most 16, not 17"),
        (json!(["secret"]), "attributes: must be a JSON object"),
        (json!("secret"), "attributes: must be a JSON object"),
        (json!({"age": 9}), "attributes.age: must be a string"),
        (json!({"age": null}), "attributes.age: must be a string"),
        (json!({"class": ""}), "attributes.class: must be 1 to 64 bytes"),
        (json!({"class": "secret".repeat(11)}), "attributes.class: must be 1 to 64 bytes long, not 66"),
        (json!({"class": "secret\u{0}"}), "attributes.class: must not hold control characters"),
        (json!({"": "secret"}), "attributes: a name must be 1 to 64 bytes"),
    ] {
        assert!(!put(&app, "owl", attributes).await.problem(422, cause).to_string().contains("secret"));
    }
    assert_eq!(attributes_of(&app, "owl").await, json!({"region": "é".repeat(32)}));
}

#[tokio::test]
async fn a_merge_keeps_the_users_segment_or_else_takes_the_guests() {
    let (world, app) = start(by_region()).await;
    set_region(&app, "kr", &["guest-1", "guest-2", "guest-3"]).await;
    set_region(&app, "jp", &["own"]).await;
    app.send(["guest-1", "guest-2", "guest-3", "scored"].map(|user| xp(user, 1))).await;
    for (user, guest) in [("bare", "guest-1"), ("own", "guest-2"), ("scored", "guest-3")] {
        app.call("POST", &format!("/v1/users/{user}/merges"), json!({"from": guest})).await.ok();
        app.settle().await;
    }
    assert_eq!(groups(&world, WEEK).await, "kr bare, jp own, kr scored");
    assert_eq!(attributes_of(&app, "own").await, json!({"region": "jp"}));
    world.verify().await;
}
