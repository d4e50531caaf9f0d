//! How a period turns events into ranks: its policy, with what its order needs beside the points.

use super::{
    Fault, Number,
    daily_cap::Days,
    filter::Filter,
    order::{Direction, Order, Ties},
    period::Window,
    policy::Policy,
    tally::Layout,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scoring<'a> {
    pub policy: &'a Policy,
    pub order: Order,
}

impl Scoring<'_> {
    fn layout(self) -> Layout {
        if self.order.ties == Ties::Earliest { Layout::Timed } else { self.policy.layout() }
    }

    /// Whether its tallies have only a count and a sum.
    pub fn keeps_only_sums(self) -> bool {
        self.layout() == Layout::Sums && !self.policy.has_daily_cap()
    }

    /// The SQL for one kind's part of a tally, as an aggregate over events that each have their `day`.
    pub fn aggregate_sql(self, days: Days) -> String {
        self.layout().aggregate_sql(self.policy.has_daily_cap().then_some(days))
    }

    /// The same from the parts `had` and `more`.
    pub fn merge_sql(self, days: Days) -> String {
        self.layout().merge_sql(self.policy.has_daily_cap().then_some(days))
    }

    /// The SQL for when the points of a column named `tally` were reached; null where that does not matter.
    pub fn reached_at_sql(self) -> String {
        if self.order.ties == Ties::Earliest { self.policy.reached_at_sql() } else { "NULL::bigint".to_owned() }
    }

    /// Refuses rules that are each valid, and make no sense together.
    pub fn check(self, filter: &Filter, carry_over: Number, window: Window) -> Result<(), Fault> {
        let capped = self.policy.terms().iter().position(|term| term.daily_cap.is_some());
        if let Some(index) = capped.filter(|_| matches!(window, Window::Hour | Window::All)) {
            let cause = format!("needs the window day, week or month, and not {}", window.name());
            return Err(Fault::new(format!("policy.terms[{index}].daily_cap"), cause));
        }
        let terms = self.policy.terms().iter().enumerate();
        let uncounted = terms
            .map(|(index, term)| (format!("policy.terms[{index}].kind"), &term.kind))
            .chain(self.policy.base.iter().map(|base| ("policy.base".to_owned(), base)))
            .find(|(_, kind)| !filter.takes_kind(kind));
        if let Some((field, kind)) = uncounted {
            return Err(Fault::new(field, format!("{kind:?} is not among the board's kinds")));
        }
        let refuse = |cause: &str| Err(Fault::new("order", format!("asc {cause}, or some would lead for not playing")));
        match self.order.direction {
            Direction::Desc => Ok(()),
            Direction::Asc if filter.kinds.as_ref().is_none_or(|kinds| kinds.len() != 1) => {
                refuse("needs exactly one kind in kinds")
            }
            Direction::Asc if self.policy.terms.is_none() => refuse("needs a policy with a term for its kind"),
            Direction::Asc if carry_over.0 != 0.0 => refuse("cannot be combined with carry_over"),
            Direction::Asc => Ok(()),
        }
    }
}
