use super::*;

#[tokio::test]
async fn a_lookup_finds_the_user_or_says_what_is_wrong() {
    let (_world, app) = World::start().await;
    app.send([xp("42", 5), xp("gone", 1)]).await;
    app.call("PUT", "/v1/users/42/profile", json!({"name": "Night Owl"})).await.ok();
    app.call("DELETE", "/v1/users/gone", "").await.ok();
    let browser = signed_in(&app).await;
    for (text, verdict) in [("nobody", "No such user"), ("%", "No such user"), ("gone", "This user was erased")] {
        look_up(&browser, &app, text).await;
        browser.sees("h1", verdict).await;
        assert_eq!(browser.count("#visibility").await, 0);
    }
    look_up(&browser, &app, "night o").await;
    browser.click("main td a").await;
    browser.sees("#summary", "User 42 has 5 points").await;

    look_up(&browser, &app, " 42 ").await;
    browser.double_click("#visibility").await;
    browser.sees("h1", "Night Owl hidden").await;
    assert_eq!(app.top("weekly", "current").await, "");
    browser.click("a[href$=audit]").await;
    browser.sees("main li", "user.hidden 42").await;
    browser.sees("main li", "by console").await;
}

#[tokio::test]
async fn a_user_who_was_hidden_and_then_erased_is_erased() {
    let (world, app) = World::start().await;
    app.send([xp("cheat", 5)]).await;
    app.call("PUT", "/v1/users/cheat/hidden", "").await.ok();
    app.call("DELETE", "/v1/users/cheat", "").await.ok();
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "cheat").await;
    browser.sees("h1", "This user was erased").await;
    browser.sees("main", "They had been hidden").await;

    world.set_time("2026-12-25T13:00:00Z");
    app.send([xp("cheat", 1)]).await;
    look_up(&browser, &app, "cheat").await;
    browser.sees("#facts", "Erased on 25 Dec 2026, 12:00, and has come back since").await;
}

#[tokio::test]
async fn every_name_is_found_by_the_start_of_any_word() {
    let (_world, app) = World::start().await;
    let others =
        ["Zoé Émile", "Пётр Иванов", "Sam Smith", "Großmann", "NightOwl", "김민준", "Søren", "O’Neil", "Balex"];
    let names = (0..125).map(|number| format!("Alex {number}")).chain(others.map(str::to_owned));
    let profiles = names.zip(0..).map(|(name, id)| json!({"user_id": id, "profile": {"name": name}}));
    app.call("POST", "/v1/profiles", json!(Vec::from_iter(profiles))).await.ok();
    app.send([xp("Sam", 5)]).await;
    let browser = signed_in(&app).await;

    for (text, found) in ["emile", "иван", "smi sa", "GROSS", "owl", "민준", "soren", "o'neil"].into_iter().zip(others)
    {
        look_up(&browser, &app, text).await;
        browser.sees("main", &format!("1 name found. {found}")).await;
    }
    look_up(&browser, &app, "ÉMILE z").await;
    browser.sees("main", "Zoé Émile").await;

    look_up(&browser, &app, "alex").await;
    browser.sees("#found", "125 names").await;
    browser.click("[rel=next]").await;
    browser.sees(".pager", "Page 2").await;
    assert_eq!(browser.count("td a").await, 25);

    look_up(&browser, &app, "Sam").await;
    browser.sees("table", "Sam Smith").await;
    browser.click("#by-id a").await;
    browser.sees("#summary", "User Sam has 5 points").await;
}
