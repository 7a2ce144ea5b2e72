// The rules for holds: placing them, changing them and ending them.

#include <algorithm>
#include <vector>

#include "engine/books/rules.h"

namespace hotledger {
namespace {

// Makes the entry's moves what the hold reserves now, and gives what it has pinned. Refuses unless
// the hold is open.
bool FollowOpenHold(Draft& draft, std::vector<Piece>& pins) {
  const Original& hold = draft.original();
  if (!hold.open) {
    const bool was_hold =
        hold.entry != nullptr && hold.entry->effect() == Effect::kPlacesHold && hold.entry->ok();
    draft.Refuse(!was_hold          ? Status::kUnknownHold
                 : HasExpired(hold) ? Status::kHoldExpired
                                    : Status::kHoldClosed);
    return false;
  }
  draft.Follow();
  const Reservation* const changed =
      draft.context().books.holds().ChangedReservation(hold.entry->seq);
  pins = changed != nullptr ? changed->pins : PiecesOf(*hold.entry);
  for (size_t leg = 0; changed != nullptr && leg < changed->amounts.size(); ++leg) {
    draft.entry().moves[leg].amount = changed->amounts[leg];
  }
  return true;
}

// Frees what a leg reserves beyond its first `kept`.
void FreeBeyond(Draft& draft, std::span<const Piece> pins, size_t leg, Amount kept) {
  const Move& move = draft.entry().moves[leg];
  if (kept >= move.amount) return;
  draft.entry().posting(move.from).held -= move.amount - kept;
  if (!pins.empty()) draft.grants().Unpin(move.from, SliceOf(pins, leg, kept, move.amount));
}

void FreeAll(Draft& draft) {
  std::vector<Piece> pins;
  if (!FollowOpenHold(draft, pins)) return;
  for (size_t leg = 0; leg < draft.entry().moves.size(); ++leg) FreeBeyond(draft, pins, leg, 0);
  draft.entry().sequel = 1;
}

// Adds a leg to `reservation`. Plain money at its end needs no piece.
void Reserve(Reservation& reservation, Amount amount, List<Piece> pieces) {
  while (!pieces.empty() && pieces.back().grant.seq == 0) pieces.pop_back();
  reservation.amounts.push_back(amount);
  reservation.pins.insert(reservation.pins.end(), pieces.begin(), pieces.end());
}

// Refuses a capture of more than the entry's moves, unless that is allowed. Says whether it is one.
bool CheckExcess(const Capture& capture, Draft& draft, bool& excess) {
  if (!draft.CheckLegCount(capture.amounts)) return false;
  for (size_t leg = 0; leg < capture.amounts.size(); ++leg) {
    if (capture.amounts[leg] <= draft.entry().moves[leg].amount) continue;
    excess = true;
    if (capture.allow_excess) continue;
    draft.RefuseLeg(Status::kCaptureExceeds, leg);
    return false;
  }
  return true;
}

void CaptureLate(const Capture& capture, Draft& draft) {
  Entry& entry = draft.entry();
  draft.Follow();
  entry.moves = draft.original().last_sequel->moves;
  entry.sequel = 2;
  bool excess = false;
  if (!CheckExcess(capture, draft, excess)) return;
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    if (!capture.amounts.empty()) entry.moves[leg].amount = capture.amounts[leg];
    if (!draft.RunLeg(leg, kExcessCapture.ForcedIf(capture.force))) return;
  }
}

}  // namespace

void Rule(const Hold& hold, Draft& draft) { draft.AddLegs(hold.legs, kReservation); }
void Rule(const Release& /*release*/, Draft& draft) { FreeAll(draft); }
void Rule(const Expire& /*expire*/, Draft& draft) { FreeAll(draft); }

void Rule(const Capture& capture, Draft& draft) {
  if (capture.allow_late && HasExpired(draft.original())) return CaptureLate(capture, draft);
  Entry& entry = draft.entry();
  std::vector<Piece> pins;
  bool excess = false;
  if (!FollowOpenHold(draft, pins) || !CheckExcess(capture, draft, excess)) return;

  List<Amount> covered;  // By leg: how much of its reservation it spends.
  if (capture.keep_open) entry.reservation.emplace();
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    Move& move = entry.moves[leg];
    const Amount amount = capture.amounts.empty() ? move.amount : capture.amounts[leg];
    covered.push_back(std::min(amount, move.amount));
    if (capture.keep_open) {
      Reserve(*entry.reservation, move.amount - covered[leg],
              SliceOf(pins, leg, covered[leg], move.amount));
    } else {
      FreeBeyond(draft, pins, leg, covered[leg]);
    }
    entry.posting(move.from).held -= covered[leg];
    move.amount = amount;
  }
  const Terms terms = (excess ? kExcessCapture : kCoveredCapture).ForcedIf(capture.force);
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    const Party from = entry.moves[leg].from;
    if (draft.grants().MayHaveGrants(draft.AccountOf(from)))
      draft.grants().SpendPinned(from, SliceOf(pins, leg, 0, covered[leg]));
    if (!draft.RunLeg(leg, terms, covered[leg])) return;
  }
}

void Rule(const Adjust& adjust, Draft& draft) {
  Entry& entry = draft.entry();
  std::vector<Piece> pins;
  if (!FollowOpenHold(draft, pins) || !draft.CheckLegCount(adjust.amounts)) return;

  List<Amount> wanted = adjust.amounts;
  List<Amount> kept;
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    const Move& move = entry.moves[leg];
    if (adjust.amounts.empty()) wanted.push_back(move.amount);
    kept.push_back(std::min(wanted[leg], move.amount));
    FreeBeyond(draft, pins, leg, kept[leg]);
    draft.CountAsTaken(move.from, kept[leg]);
  }
  Reservation reservation;
  for (size_t leg = 0; leg < entry.moves.size(); ++leg) {
    entry.moves[leg].amount = wanted[leg] - kept[leg];
    if (!draft.RunLeg(leg, kRaise)) return;
    entry.moves[leg].amount = wanted[leg];
    List<Piece> pieces = SliceOf(pins, leg, 0, kept[leg]);
    for (const Piece& raised : PiecesOf(entry)) pieces.push_back(raised);
    entry.draws.clear();
    Reserve(reservation, wanted[leg], std::move(pieces));
  }
  entry.reservation = std::move(reservation);
}

}  // namespace hotledger
