package acp

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// The failures that a caller can do something about, for [errors.Is]. The text
// of an error that matches one of the first three is the provider's own.
var (
	ErrLoggedOut   = errors.New("the provider is logged out")
	ErrOutOfCredit = errors.New("the provider is out of credit")
	ErrRateLimited = errors.New("the provider is rate-limited or overloaded")
	ErrEnded       = errors.New("the connection to the agent ended")
)

// agentError is a failure that the agent reported.
type agentError struct {
	code  int          // the JSON-RPC error code, or 0 if the failure was not reported in a reply
	data  gjson.Result // the error's data
	words string
	class error // nil if it is of no known class
}

func (e *agentError) Error() string { return e.words }
func (e *agentError) Unwrap() error { return e.class }

const (
	codeAuthRequired = -32000
	codeNoSuchMethod = -32601
)

// classes are tried in order, because vendors report an empty account with the
// status of a rate limit, and a per-minute quota in the words of an empty account.
var classes = []struct {
	class   error
	pattern *regexp.Regexp
}{
	{ErrRateLimited, regexp.MustCompile(`(?i)(retry|try again) in [\d.]+ ?(ms|s|seconds?)\b`)},
	{
		ErrOutOfCredit,
		regexp.MustCompile(`(?i)` + httpStatus(`402`) + `|insufficient.(quota|credit|balance|funds)|credit balance|` +
			`out of credits?|billing[ _](error|details|hard)|payment required|(usage|spend(ing)?).?limit|hit your \w* ?limit|quota.?exceeded|` +
			`exceeded your current quota|exhausted your daily`),
	},
	{
		ErrRateLimited,
		regexp.MustCompile(
			`(?i)` + httpStatus(`429|503|529`) + `|rate[ _-]limit|ratelimit(ed|error|exceeded)|too many requests|overloaded|` +
				`resource.?exhausted|high demand|at capacity|service unavailable`,
		),
	},
	{
		ErrLoggedOut,
		regexp.MustCompile(
			`(?i)` + httpStatus(`401`) + `|unauthori[sz]ed|unauthenticated|authentication.(required|failed|error)|` +
				`(invalid|incorrect|missing|no) (x-)?api.?key|api.?key (is )?(not valid|invalid|missing|expired)|` +
				`not (logged|signed) in|(log|sign) ?in again|run /login|token (has )?(expired|been revoked)`,
		),
	},
}

// httpStatus matches one of the codes where it is a status, not just a number.
func httpStatus(codes string) string {
	return `(?:^|(?:status|code|error|http)\W{0,4})(?:` + codes + `)\b`
}

// failure classifies what an agent reported as an error. It must never be given
// what a model said, which may speak of rate limits in perfect health.
func failure(code int, words string, data gjson.Result) error {
	e := &agentError{code: code, data: data, words: strings.ToValidUTF8(strings.TrimSpace(words), replacementCharacter)}
	evidence := "code " + strconv.Itoa(code) + " " + words + " " + data.Raw
	for _, c := range classes {
		if c.pattern.MatchString(evidence) {
			e.class = c.class
			return e
		}
	}
	if code == codeAuthRequired {
		e.class = ErrLoggedOut
	}
	return e
}

// errorOfReply turns the error object of a reply into a failure. Several agents answer only
// "Internal error" and keep the cause in the reply's data.
func errorOfReply(e gjson.Result) error {
	words, data := firstString(e, "message", "@this"), e.Get("data")
	cause := firstString(data, "details", "message", "error", "error.message", "@this")
	if !strings.Contains(words, cause) {
		words += ": " + cause
	}
	return failure(int(e.Get("code").Int()), words, data)
}

// isMethodNotFound reports whether the agent does not know the method that was called.
func isMethodNotFound(err error) bool {
	e, ok := errors.AsType[*agentError](err)
	return ok && e.code == codeNoSuchMethod
}
