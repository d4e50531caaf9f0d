use super::*;

#[tokio::test]
async fn every_page_fits_a_phone_and_still_says_who_and_when() {
    let league = "The Grand and Ancient Order of the Bronze Apprentices";
    let (_world, app) = start_leagues(json!({"leagues": [{"name": league, "promote": 1}, {"name": "silver"}]})).await;
    let ids = ["3f2504e0-4f89-41d3-9a0c-0305e82c3301", "3f2504e0-4f89-41d3-9a0c-0305e82c3302"];
    let kind = "k".repeat(64);
    app.send([event(ids[0], &kind, 1_234_567), event(ids[1], "quest", 1_000_000)]).await;
    for (id, ending) in ids.into_iter().zip(["Senior", "Junior"]) {
        name(&app, id, &format!("{} {ending}", "W".repeat(900))).await;
    }
    let terms = json!([{"kind": kind, "weight": 0.333_333}, {"kind": "quest", "weight": 1.234_567_891}]);
    let policy = json!({"type": "linear", "terms": terms});
    let (user, preview) =
        (format!("/user?id={}", ids[0]), format!("/rebuild?from=current&to=current&nonce=n&policy={policy}"));
    let browser = signed_in(&app).await;
    let cuts_text = "[...document.querySelectorAll('main *:not(input, textarea, select, progress)')].some(box => \
                     getComputedStyle(box).overflowX != 'visible' && box.scrollWidth > box.clientWidth)";

    for (width, text_size) in [(390, 100), (320, 100), (390, 200), (320, 200)] {
        browser.act_as_a_phone(width, text_size).await;
        for (page, text) in [
            ("", league),
            ("/groups", league),
            ("/groups/0", "W Junior"),
            ("/winners", "W Senior"),
            ("/search?id=www", "W Junior"),
            (&user, "25 Dec 2026, 12:00:00"),
            (&preview, "Rank 2 → 1, points 1000000 → 1234567.891"),
            ("/../../audit", "board.changed"),
            ("/../../webhooks", "No address"),
        ] {
            open(&browser, &app, &format!("/boards/weekly{page}")).await;
            browser.sees("main", text).await;
            browser.assert_fits_the_screen().await;
            assert_eq!(browser.evaluate(cuts_text).await, false, "{page}");
            let narrowest = "Math.min(999, ...[...document.querySelectorAll('.who')].map(box => box.offsetWidth))";
            let narrowest = browser.evaluate(narrowest).await.as_u64().unwrap();
            assert!(narrowest >= 70, "{narrowest} px for names on {page} at {width} px");
        }
        let size = browser.evaluate("parseFloat(getComputedStyle(document.body).fontSize)").await;
        assert_eq!(size, 15 * text_size / 100);
    }
}
