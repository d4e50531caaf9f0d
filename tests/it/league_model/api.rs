use super::game::{Game, NOON};

const DAYS: usize = 10;
/// Nobody writes or reads on it, so its period opens late or never.
const IDLE_DAY: usize = 6;

async fn play(seed: u64, groups_per_wave: Option<u32>) {
    let mut game = Game::start(seed, groups_per_wave).await;
    for today in (0..DAYS).filter(|day| *day != IDLE_DAY) {
        if today > 0 {
            game.go_to(today, 0).await;
            game.upset_early_players().await;
            act(&mut game, 10).await;
        }
        game.go_to(today, NOON).await;
        game.check_rankings(today).await;
        act(&mut game, 25).await;
        game.check_histories().await;
        // Before `keep_periods` takes the evidence away.
        if today % 3 == 2 {
            game.world.verify().await;
        }
    }
    for words in ["is moved", "is back from a dropped day", "is erased", "is placed", "are reopened"] {
        assert!(game.noted(words) > 0, "this seed never has anything that {words}");
    }
    game.world.verify().await;
}

async fn act(game: &mut Game, times: usize) {
    for _ in 0..times {
        game.act().await;
    }
    game.check_board().await;
}

#[tokio::test]
async fn leagues_in_waves_of_one_group_agree_with_the_reference() {
    play(1, Some(1)).await;
}

#[tokio::test]
async fn leagues_in_waves_of_two_groups_agree_with_the_reference() {
    play(2, Some(2)).await;
}

#[tokio::test]
async fn hashed_leagues_agree_with_the_reference() {
    play(3, None).await;
}
