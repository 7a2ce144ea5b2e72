package hotledger

import (
	"errors"
	"math"
)

// Outside is the world beyond the ledger, as a party to a Leg.
const Outside = "@outside"

// NoLimit is the value "none" of a limit, such as Configure.MaxDebit.
const NoLimit int64 = math.MaxInt64

// Int returns a pointer to n, for an optional field.
func Int(n int64) *int64 { return &n }

// Command is any of the commands, such as Deduct.
type Command interface {
	// Op returns the command's name in JSON and in the manual.
	Op() string
	object
}

// Step is a command that may be part of an Atomic. There only a Hold needs a key.
type Step interface {
	Command
	step()
}

// Cursor says where the next page of a read starts. Accounts and Totals go by Name, and other
// reads by Seq.
type Cursor struct {
	Seq  int64  `json:"seq,omitempty"`
	Name string `json:"name,omitempty"`
}

// OK reports whether the command succeeded.
func (v *Reply) OK() bool { return v.Status == StatusOK }

// Every Error is one of these two, by errors.Is.
var (
	// ErrNotRun means that this attempt was turned away, such as by a rate limit, and used up no key.
	ErrNotRun = errors.New("hotledger: not run")

	// ErrOutcomeUnknown means that the command may or may not have taken effect.
	ErrOutcomeUnknown = errors.New("hotledger: outcome unknown")
)

// Error means that a call got no final answer. Its commands may be sent again, unchanged.
type Error struct {
	// Reply says why, in its Status, Message and RetryAfterMs.
	Reply Reply

	kind  error
	cause error
}

func (e *Error) Error() string {
	return "hotledger: " + string(e.Reply.Status) + ": " + e.Reply.Message
}

// Is reports whether target is the ErrNotRun or ErrOutcomeUnknown that describes e.
func (e *Error) Is(target error) bool { return target == e.kind }

// Unwrap returns the context's error, if that ended the call.
func (e *Error) Unwrap() error { return e.cause }

func notSent(cause error) *Error {
	return &Error{Reply{Status: StatusUnreachable, Message: cause.Error()}, ErrNotRun, cause}
}

func abandoned(cause error) *Error {
	message := cause.Error() + "; send the command again unchanged"
	return &Error{Reply{Status: StatusOutcomeUnknown, Message: message}, ErrOutcomeUnknown, cause}
}
