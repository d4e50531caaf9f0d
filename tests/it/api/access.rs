use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Nobody,
    Player,
    Server,
    Admin,
}

/// Every route, a body that it accepts, and the least credential that may call it.
const ROUTES: &[(&str, &str, &str, Role)] = &[
    ("GET", "/healthz", "", Role::Nobody),
    ("GET", "/readyz", "", Role::Nobody),
    ("GET", "/metrics", "", Role::Server),
    ("POST", "/v1/events", "[]", Role::Server),
    ("GET", "/v1/boards/{board}/ranking", "", Role::Player),
    ("GET", "/v1/boards/{board}/ranking/stream", "", Role::Player),
    ("GET", "/v1/boards/{board}/history", "", Role::Player),
    ("GET", "/v1/boards/{board}/groups/{id}", "", Role::Server),
    ("GET", "/v1/boards/{board}/segments/{segment}", "", Role::Server),
    ("GET", "/v1/boards/{board}/leagues", "", Role::Player),
    ("PUT", "/v1/boards/{board}/opt-outs/{user_id}", "", Role::Server),
    ("DELETE", "/v1/boards/{board}/opt-outs/{user_id}", "", Role::Server),
    ("PUT", "/v1/users/{id}/attributes", "{}", Role::Server),
    ("GET", "/v1/boards/{board}/standings", "", Role::Server),
    ("GET", "/v1/boards/{board}/standings.json", "", Role::Server),
    ("GET", "/v1/boards/{board}/notifications", "", Role::Server),
    ("PUT", "/v1/users/{id}/profile", "{}", Role::Server),
    ("POST", "/v1/profiles", "[]", Role::Server),
    ("GET", "/v1/users/{id}", "", Role::Server),
    ("GET", "/v1/users/{id}/events", "", Role::Server),
    ("POST", "/v1/users/{id}/merges", r#"{"from": "guest"}"#, Role::Server),
    ("PUT", "/v1/users/{id}/hidden", "", Role::Server),
    ("DELETE", "/v1/users/{id}/hidden", "", Role::Server),
    ("DELETE", "/v1/users/{id}/events/{event_id}", "", Role::Server),
    ("POST", "/v1/webhooks/{id}/retries", "", Role::Admin),
    ("DELETE", "/v1/users/{id}", "", Role::Server),
    ("POST", "/v1/boards/{board}/rebuilds", r#"{"from": "2026-W52", "to": "3900-W01"}"#, Role::Admin),
    ("POST", "/v1/boards/{board}/previews", r#"{"from": "2026-W52", "to": "2026-W52"}"#, Role::Admin),
    ("DELETE", "/v1/jobs/{id}", "", Role::Admin),
    ("POST", "/v1/boards/{board}/regroups", r#"{"period": "2026-W52", "total_groups": 2}"#, Role::Admin),
    ("POST", "/v1/boards/{board}/placements", "[]", Role::Server),
    ("GET", "/v1/jobs/{id}", "", Role::Admin),
    ("GET", "/v1/boards", "", Role::Admin),
    ("GET", "/v1/boards/{board}", "", Role::Admin),
    ("PUT", "/v1/boards/{board}", "{}", Role::Admin),
    ("PATCH", "/v1/boards/{board}", "{}", Role::Admin),
    ("DELETE", "/v1/boards/{board}", "", Role::Admin),
    ("GET", "/v1/ledger", "", Role::Admin),
    ("PUT", "/v1/ledger", r#"{"keep_days": null}"#, Role::Admin),
    ("GET", "/v1/clock", "", Role::Admin),
    ("POST", "/v1/clock", "", Role::Admin),
    ("PUT", "/v1/clock", r#"{"now": "2026-12-25T12:00:00Z"}"#, Role::Admin),
];

fn path_of(pattern: &str) -> String {
    let path = pattern.replace("{board}/segments/{segment}", "classes/segments/4b").replace("{board}", "weekly");
    ["{id}", "{event_id}", "{user_id}"].iter().fold(path, |path, name| path.replace(name, "1"))
}

#[tokio::test]
async fn every_route_against_every_credential() {
    let (world, app) = World::start().await;
    app.call("POST", "/v1/clock", "").await.ok();
    app.put_board("weekly", json!({"total_groups": 2})).await;
    app.put_board("classes", json!({"group_size": null, "segment_by": "class"})).await;
    app.send([json!({"user_id": 1, "event_id": 1})]).await;
    let payload = json!({"data": {"board": "weekly", "period": {"label": "2026-W51"}}});
    world
        .sql(&format!(
            "INSERT INTO weekboard.webhook_messages (id, payload, created_at) VALUES ('1', '{payload}', now())"
        ))
        .await;
    let document = app.anonymous().get("/openapi.json").await.ok();
    let documented = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let tabled: BTreeSet<String> = ROUTES.iter().map(|(method, path, ..)| format!("{method} {path}")).collect();
    assert_eq!(documented.collect::<BTreeSet<_>>(), tabled, "each route needs a row in ROUTES");

    let callers = [
        (app.anonymous(), Role::Nobody),
        (app.with("wrong-key"), Role::Nobody),
        (app.with(JWT_SECRET), Role::Nobody),
        (app.with(&token("1", NOW)), Role::Nobody),
        (app.with(&sign(json!({"sub": "1", "exp": 4e9}), "wrong-secret")), Role::Nobody),
        (app.with(&token("1", "2027-01-01T00:00:00Z")), Role::Player),
        (app.with(SERVER_KEY), Role::Server),
        (app.with(ADMIN_KEY), Role::Admin),
    ];
    for (method, pattern, body, least) in ROUTES {
        let path = path_of(pattern);
        app.call(method, &format!("{path}?surprise=1"), body).await.problem(400, "surprise");
        let path = if *least == Role::Player && !path.ends_with("/leagues") { path + "?user_id=1" } else { path };
        for (api, role) in &callers {
            let status = api.request(method, &path).body(*body).send().await.unwrap().status().as_u16();
            let expected = match role {
                _ if role >= least => 200..=204,
                Role::Nobody => 401..=401,
                _ => 403..=403,
            };
            assert!(expected.contains(&status), "{method} {path} as {role:?}: {status}");
        }
    }
}

#[tokio::test]
async fn the_metrics_key_opens_one_route_and_the_support_key_none() {
    let world = World::new().await;
    let app = world.instance(&["--metrics-key", "scraper, next-scraper", "--support-key", "desk"]).await;
    for (method, pattern, body, _) in ROUTES.iter().filter(|(.., least)| *least > Role::Nobody) {
        let path = path_of(pattern);
        app.with("desk").call(method, &path, body).await.problem(403, "only the console");
        for key in ["scraper", "next-scraper"] {
            let reply = app.with(key).call(method, &path, body).await;
            if path == "/metrics" {
                assert!(reply.status == 200 && reply.text.contains("weekboard_streams 0"), "{reply:?}");
            } else {
                reply.problem(403, "only /metrics");
            }
        }
    }
}

#[tokio::test]
async fn a_narrow_key_cannot_have_a_second_role() {
    let world = World::new().await;
    for (flag, variable) in [("--metrics-key", "WEEKBOARD_METRICS_KEY"), ("--support-key", "WEEKBOARD_SUPPORT_KEY")] {
        for (secret, other) in [(ADMIN_KEY, "ADMIN_KEY"), (SERVER_KEY, "SERVER_KEY"), (JWT_SECRET, "JWT_SECRET")] {
            let refusal = world.try_instance(&[flag, &format!("own, {secret}")]).await.err().unwrap().to_string();
            assert!(refusal.contains(variable) && refusal.contains(other) && !refusal.contains(secret), "{refusal}");
        }
    }
    let refusal = world.try_instance(&["--metrics-key", "same", "--support-key", "same"]).await.err().unwrap();
    assert!(refusal.to_string().contains("WEEKBOARD_METRICS_KEY is in WEEKBOARD_SUPPORT_KEY too"), "{refusal}");
    world.instance(&["--server-key", ADMIN_KEY]).await.get("/v1/boards").await.ok();
}

#[tokio::test]
async fn the_openapi_document_changes_only_on_purpose() {
    let (_world, app) = World::start().await;
    insta::assert_json_snapshot!("openapi", app.anonymous().get("/openapi.json").await.ok());
    let viewer = app.anonymous().get("/docs/swagger-initializer.js").await.text;
    assert!(viewer.contains(r#""validatorUrl": "none""#) && !viewer.contains("https://"), "{viewer}");
}

#[tokio::test]
async fn the_viewers_prefilled_requests_are_accepted() {
    let (_world, app) = World::start().await;
    app.call("POST", "/v1/clock", "").await.ok();
    let (document, mut sent) = (app.anonymous().get("/openapi.json").await.ok(), 0);
    for (pattern, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let body =
                operation["requestBody"]["content"].as_object().and_then(|types| types.values().next()?.get("example"));
            let board = operation["parameters"][0]["example"].as_str().unwrap_or_default();
            if let Some(body) = body {
                app.call(&method.to_uppercase(), &pattern.replace("{board}", board).replace("{id}", "42"), body)
                    .await
                    .ok();
                sent += 1;
            }
        }
    }
    assert_eq!(sent, 11);
    assert_eq!(app.get("/v1/boards/weekly/standings.json?period=previous").await.text, "[]");
}

#[tokio::test]
async fn a_player_reads_as_themselves_alone_and_anyone_reads_a_public_board() {
    let (_world, app) = World::start().await;
    let player = app.with(&token("42", "2027-01-01T00:00:00Z"));
    player.get("/v1/boards/weekly/ranking?user_id=7").await.problem(403, "own user");
    player.get("/v1/boards/weekly/history?user_id=7").await.problem(403, "own user");
    player.get("/v1/boards/weekly/ranking?among=7").await.problem(403, "server key");

    app.put_board("open", json!({"public": true})).await;
    for api in [player, app.anonymous()] {
        assert_eq!(api.get("/v1/boards/open/groups/0").await.ok()["board"], "open");
    }
    for path in ["open/ranking?user_id=42", "open/standings", "missing/groups/0"] {
        let reply = app.anonymous().get(&format!("/v1/boards/{path}")).await;
        assert_eq!((reply.status, reply.header("www-authenticate")), (401, "Bearer"));
    }
}

#[tokio::test]
async fn keys_and_secrets_rotate_and_an_unset_one_opens_nothing() {
    let world = World::new().await;
    let rotating = world.instance(&["--server-key", "new, old,", "--jwt-secret", "fresh,stale"]).await;
    let shut = world.instance(&["--server-key", "", "--jwt-secret", ""]).await;
    let by = |secret| sign(json!({"sub": 42, "exp": 4e9}), secret);
    for bearer in ["new".to_owned(), "old".to_owned(), by("fresh"), by("stale")] {
        assert_eq!(rotating.with(&bearer).ranking("user_id=42").await["me"]["user_id"], "42");
        assert_eq!(shut.with(&bearer).get("/v1/boards/weekly/ranking?user_id=42").await.status, 401);
    }
    assert_eq!(rotating.with("").get("/metrics").await.status, 401);
    let refusal = world.try_instance(&["--admin-key", " , "]).await.err().unwrap();
    assert!(refusal.to_string().contains("WEEKBOARD_ADMIN_KEY"));
}

#[tokio::test]
async fn a_bad_token_is_told_why() {
    let (_world, app) = World::start().await;
    for (token, cause) in [
        (sign(json!({"sub": "a"}), JWT_SECRET), "needs an exp"),
        (sign(json!({"exp": 4e9}), JWT_SECRET), "needs a sub"),
        (sign(json!({"sub": "", "exp": 4e9}), JWT_SECRET), "bad sub"),
        (sign(json!({"sub": "a", "exp": 4e9, "nbf": 3e9}), JWT_SECRET), "not valid yet"),
        (token("a", NOW), "expired"),
        // {"alg":"none"}.{"sub":"a","exp":4000000000}.
        ("eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIiwiZXhwIjo0MDAwMDAwMDAwfQ.".to_owned(), "not a JWT"),
    ] {
        app.with(&token).get("/v1/boards/weekly/ranking").await.problem(401, cause);
    }
}

#[tokio::test]
async fn only_listed_origins_may_call_from_a_browser() {
    let world = World::new().await;
    let app = world.instance(&["--cors-origins", "https://app.example, https://other.example/"]).await;
    for (origin, allowed) in
        [("https://app.example", true), ("https://other.example", true), ("https://evil.example", false)]
    {
        let preflight = app
            .anonymous()
            .request("OPTIONS", "/v1/boards/weekly/ranking")
            .header("access-control-request-method", "GET");
        let preflight = Reply::to(preflight.header("origin", origin)).await;
        assert_eq!(preflight.header("access-control-allow-origin") == origin, allowed);
        assert!(preflight.header("access-control-allow-headers").contains("authorization"));
    }
    let refusal = Reply::to(app.anonymous().request("GET", "/v1/boards").header("origin", "https://app.example")).await;
    assert!(refusal.header("access-control-expose-headers").contains("etag"));
    let console = Reply::to(app.request("GET", "/console/sign-in").header("origin", "https://app.example")).await;
    assert_eq!(console.header("access-control-allow-origin"), "");
    assert!(world.try_instance(&["--cors-origins", "app.example"]).await.is_err());
}
