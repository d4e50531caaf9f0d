//! Every route of the API. Each handler's first argument says who may call it.

mod boards;
mod clock;
mod events;
mod health;
mod history;
mod jobs;
mod leagues;
mod ledger;
mod notifications;
mod opt_outs;
mod rankings;
mod standings;
mod stream;
mod users;
mod webhooks;

use utoipa::OpenApi;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{App, openapi::Base};

pub fn all() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Base::openapi())
        .routes(routes!(events::post_events))
        .routes(routes!(rankings::get_ranking))
        .routes(routes!(rankings::get_group))
        .routes(routes!(rankings::get_segment))
        .routes(routes!(leagues::get_leagues))
        .routes(routes!(stream::stream_ranking))
        .routes(routes!(history::get_history))
        .routes(routes!(standings::get_standings))
        .routes(routes!(standings::list_standings))
        .routes(routes!(notifications::get_notifications))
        .routes(routes!(users::put_profile))
        .routes(routes!(users::put_attributes))
        .routes(routes!(opt_outs::opt_out, opt_outs::opt_in))
        .routes(routes!(users::hide_user, users::unhide_user))
        .routes(routes!(users::get_user, users::erase_user))
        .routes(routes!(users::get_user_events))
        .routes(routes!(users::merge_user))
        .routes(routes!(users::post_profiles))
        .routes(routes!(events::void_event))
        .routes(routes!(boards::list_boards))
        .routes(routes!(boards::get_board, boards::put_board, boards::patch_board, boards::delete_board))
        .routes(routes!(leagues::post_placements))
        .routes(routes!(jobs::post_rebuild))
        .routes(routes!(jobs::post_preview))
        .routes(routes!(jobs::post_regroup))
        .routes(routes!(jobs::get_job, jobs::cancel_job))
        .routes(routes!(webhooks::resend_webhook))
        .routes(routes!(ledger::get_ledger, ledger::put_ledger))
        .routes(routes!(clock::get_clock, clock::enable_clock, clock::put_clock))
        .routes(routes!(health::get_health))
        .routes(routes!(health::get_readiness))
        .routes(routes!(health::get_metrics))
}
