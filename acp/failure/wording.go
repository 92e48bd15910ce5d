package failure

import (
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file has the patterns that recognise a class of failure from the wording of a provider's error.

// pattern is a regular expression that is compiled when it is first needed. Most processes never see a failure.
type pattern lazy.Pattern

// anyOf matches any of the alternatives, in upper or lower case.
func anyOf(alternatives ...string) pattern {
	return pattern(lazy.Regexp(`(?i)` + strings.Join(alternatives, "|")))
}

func (p pattern) MatchString(text string) bool { return p().MatchString(text) }

// httpStatus returns a regular expression for the given codes, such as `408|429`. To tell a status from any other
// number, it matches a code only at the start of the text or after a word such as "status".
func httpStatus(codes string) string {
	return `(?:^|(?:status|code|error|http)\W{0,4})(?:` + codes + `)\b`
}

var (
	budgetWording = anyOf(`error_max_budget_usd`, `reached maximum budget`)

	// refreshRace matches Claude's error when two of its processes refresh the same log-in at once.
	refreshRace = anyOf(`another claude code process is refreshing`)

	// Claude's message for a burst limit says that it is not a usage limit. Those words must not be read as one.
	notUsageLimit = anyOf(`not your usage limit`)

	// In these patterns, "you.{1,3}ve" allows for the different ways in which an apostrophe is written.
	usageLimitWording = anyOf(
		`(usage|spend(ing)?|session|weekly|daily|monthly|5-hour).?(limit|cap)`,
		`you.{1,3}ve (hit|reached) your`,
		`out of (extra )?usage`,
		`quota (is |has been )?exhausted`,
		`exhausted your (daily|capacity)`,
		`quota will reset`,
	)

	outOfCreditWording = anyOf(
		httpStatus(`402`),
		`insufficient.(quota|credit|balance|funds)`,
		`credit balance`,
		`out of credits?`,
		`billing[ _](error|details|hard)`,
		`payment required`,
		`exceeded your current quota`,
	)

	// quotaWording also means a usage limit. It is tried only after outOfCreditWording, which is more specific.
	quotaWording = anyOf(`quota.?exceeded`)

	busyWording = anyOf(
		httpStatus(`408|429|5\d\d`),
		`rate[ _-]limit`,
		`ratelimit(ed|error|exceeded)`,
		`too many requests`,
		`overloaded`,
		`resource.?(has been )?exhausted`,
		`high demand`,
		`at capacity`,
		`service unavailable`,
		`internal server error`,
		`bad gateway`,
		`gateway time-?out`,
		`(retry|try again) in [\d.]+ ?(ms|s|seconds?)\b`,
	)

	networkWording = anyOf(
		`fetch failed`,
		`(connection|network) (error|refused|reset|closed|failed|is unreachable)`,
		`(unable|cannot|could not|failed) to connect`,
		`cannot connect to api`,
		`stream disconnected`,
		`error sending request`,
		`socket (hang up|connection was closed)`,
		`request timed out`,
		`\b(ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|UND_ERR_SOCKET)\b`,
	)

	loggedOutWording = anyOf(
		httpStatus(`401`),
		`unauthori[sz]ed`,
		`unauthenticated`,
		`authentication.(required|failed|error)`,
		`(invalid|incorrect|missing|no) (x-)?api.?key`,
		`api.?key (is )?(not valid|invalid|missing|expired)`,
		`not (logged|signed) in`,
		`(log|sign) ?in again`,
		`run /login`,
		`token (has )?(expired|been revoked)`,
	)

	// noticeOpening matches the start of a provider's notice that an agent sends as an ordinary message.
	noticeOpening = anyOf(
		`^you(.{1,3}ve| have) (hit|reached|exhausted) your [\w -]{0,30}(limit|cap|quota|capacity)\b`,
		`^(you.{1,3}re|your org is) out of (extra )?usage`,
		`^(claude( ai)? )?(usage|weekly|session|5-hour) limit reached`,
		`^quota exhausted: `,
		`^exceeded retry limit, last status: `,
		`^stream disconnected before completion`,
		`^we.{1,3}re currently experiencing high demand`,
		`^selected model is at capacity`,
		// A model's reply may start with these words too, when it explains such an error. So the rest of this pattern
		// accepts only what a real notice has after the status.
		`^api error: (429|5\d\d)( \{"|( internal server error| overloaded| too many requests)?(\.?$|\. this is| ·))`,
	)
)

// classOfWording reads the class from a provider's text, or returns nil. The order matters, because vendors report
// an empty account and a used-up plan with the status of a burst limit.
func classOfWording(text string) error {
	switch {
	case budgetWording.MatchString(text):
		return ErrBudget
	case notUsageLimit.MatchString(text):
		return ErrBusy
	case usageLimitWording.MatchString(text):
		return ErrUsageLimit
	case outOfCreditWording.MatchString(text):
		return ErrOutOfCredit
	case quotaWording.MatchString(text):
		return ErrUsageLimit
	case busyWording.MatchString(text), networkWording.MatchString(text):
		return ErrBusy
	case loggedOutWording.MatchString(text):
		return ErrLoggedOut
	}
	return nil
}
