//! What a request's events did to their users' ranks.

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{RankingRequest, Rankings, Subject, TIME_LIMIT, request::Scores};
use crate::{
    error::{Error, Result, within},
    rules::{Number, league::Outcome, order::Score, ranking::Paging, table::passing},
    store::changes::NewScore,
};

const MAX_PASSED: usize = 100;
/// For all the rivals of one answer. A hundred users may each pass a hundred on a hundred boards.
const MAX_BYTES: usize = 4 << 20;

/// A score that a request has changed.
pub struct Move {
    pub board: String,
    pub label: String,
    pub score: NewScore,
}

impl Move {
    fn scores(&self) -> passing::Move {
        let NewScore { key, points, reached_at, previous } = &self.score;
        let at = |(points, reached_at)| Score {
            user_id: key.user_id.as_str().into(),
            points,
            reached_at,
            ..Score::default()
        };
        passing::Move { before: previous.map(at), now: at((*points, *reached_at)) }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Overtaking {
    board: String,
    /// Its label.
    period: String,
    user_id: String,
    /// Null for a first score.
    #[schema(required)]
    points_before: Option<Number>,
    points: Number,
    /// Null for a first score, and for a user who is hidden or has opted out.
    #[schema(required)]
    rank_before: Option<usize>,
    /// Null for a user who is hidden or has opted out.
    #[schema(required)]
    rank: Option<usize>,
    /// The rivals who are behind now and were not before; at most the 100 nearest.
    passed: Vec<Rival>,
    /// The league's name. It and the two outcomes are only in a period with leagues.
    #[serde(skip_serializing_if = "Option::is_none")]
    league: Option<String>,
    /// Null for a first score.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Outcome>)]
    outcome_before: Option<Option<Outcome>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
}

#[derive(Debug, Serialize, ToSchema)]
struct Rival {
    rank: usize,
    user_id: String,
    points: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    profile: Option<Box<RawValue>>,
}

impl Rival {
    fn new((rank, score): (usize, Score)) -> Self {
        Self { rank, user_id: score.user_id.into(), points: Number(score.points), profile: score.profile }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.user_id.len() + self.profile.as_ref().map_or(0, |json| json.get().len())
    }
}

impl Rankings {
    /// In order of board, period and user.
    pub async fn overtakings(&self, mut moves: Vec<Move>) -> Result<Vec<Overtaking>> {
        moves.sort_by(|a, b| {
            (&a.board, &a.label, &a.score.key.user_id).cmp(&(&b.board, &b.label, &b.score.key.user_id))
        });
        let reading = async {
            let (mut overtakings, mut bytes) = (Vec::with_capacity(moves.len()), 0);
            for moves in moves.chunk_by(|a, b| a.score.key.period_id == b.score.key.period_id) {
                let together = Vec::from_iter(moves.iter().map(Move::scores));
                for one in moves {
                    let overtaking = self.overtaking(one, &together).await?;
                    bytes += overtaking.passed.iter().map(Rival::bytes).sum::<usize>();
                    if bytes > MAX_BYTES {
                        return Err(Error::TooLarge(format!("the standings would take over {MAX_BYTES} bytes")));
                    }
                    overtakings.push(overtaking);
                }
            }
            Ok(overtakings)
        };
        within(TIME_LIMIT, reading).await
    }

    /// Both ranks come from one reading of the rivals, and from the request's own scores as the commit left them.
    async fn overtaking(&self, one: &Move, together: &[passing::Move]) -> Result<Overtaking> {
        let (board, period, user_id) = (one.board.clone(), one.label.clone(), one.score.key.user_id.clone());
        let request = RankingRequest { board, period, subject: Subject::User(user_id.clone()), paging: Paging::WHOLE };
        let result = self.get_and_watch(&request, None).await?;
        let Scores::Whole(table) = &result.scores else { unreachable!("only a page is cut elsewhere") };
        let passing = table.passing(&one.scores(), together, MAX_PASSED).filter(|_| !result.opted_out);
        let (outcome_before, outcome) = match &passing {
            Some(passing) => (passing.outcome_before, passing.outcome),
            // Points change nothing for one who has no rank.
            None => {
                let outcome = result.ranking().me.and_then(|me| me.outcome);
                (one.score.previous.and(outcome), outcome)
            }
        };
        Ok(Overtaking {
            league: result.league.map(|league| league.name),
            outcome_before: outcome.map(|_| outcome_before),
            outcome,
            board: request.board,
            period: request.period,
            user_id,
            points_before: one.score.previous.map(|(points, _)| Number(points)),
            points: Number(one.score.points),
            rank_before: passing.as_ref().and_then(|passing| passing.rank_before),
            rank: passing.as_ref().map(|passing| passing.rank),
            passed: passing.into_iter().flat_map(|passing| passing.passed).map(Rival::new).collect(),
        })
    }
}
