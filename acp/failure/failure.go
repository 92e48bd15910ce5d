// Package failure works out why a provider failed, from the error that its agent gave.
//
// The class of a failure is taken from the error's code, and from the field errorKind that Claude adds to its data. The
// error's wording counts only where those are absent, or where one code has several meanings. For example, HTTP 429 may
// mean a used-up subscription plan, an empty account, or a burst limit, which is a rate limit that ends within minutes.
//
// The class from errorKind can be overridden by the code for an exceeded quota, by the wording of Claude's error for
// two simultaneous log-in refreshes, and by the wait that the provider asks for. See [Error.SetRetryDelay].
package failure

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// These are the classes of failure that a caller can do something about. Test for them with [errors.Is].
var (
	// ErrLoggedOut means that a person must log in, or fix their account.
	ErrLoggedOut = errors.New("the provider is logged out")
	// ErrOutOfCredit means that a person must pay before the provider works again.
	ErrOutOfCredit = errors.New("the provider is out of credit")
	// ErrUsageLimit means that a plan's allowance is used up, and comes back by itself.
	ErrUsageLimit = errors.New("the provider's usage limit is reached")
	// ErrBusy covers a burst limit, an overloaded or failing server, and a dropped network.
	ErrBusy = errors.New("the provider is busy or out of reach")
	// ErrBudget means that the agent stopped at the spending limit that muster gave it.
	ErrBudget = errors.New("the agent has spent its share of the budget")
)

// These are JSON-RPC error codes.
const (
	codeAuthRequired  = -32000 // ACP defines this code.
	codeQuotaExceeded = -32003 // Some agents give this code when a plan is used up.
)

// Error is a failure that an agent reported.
type Error struct {
	// Code is the JSON-RPC error code. Some agents put an HTTP status here.
	Code    int
	Message string // Message is in the provider's own words.
	// Class is one of this package's errors, or nil if the failure is of no known class.
	Class error
	// RetryAt is when the provider says that it will serve again. It is zero if the provider did not say.
	RetryAt time.Time
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Class }

// FromReply classifies a JSON-RPC error. Its data may be empty. Times in its text are read relative to now.
// It must not be given what a model said, since a healthy model may well talk about rate limits.
func FromReply(code int, message string, data []byte, now time.Time) *Error {
	fields := gjson.ParseBytes(data)
	e := &Error{Code: code, Message: fullMessage(message, fields)}
	fullText := e.Message + " " + fields.Raw
	e.RetryAt = resetInData(fields)
	if e.RetryAt.IsZero() {
		e.RetryAt = resetInText(fullText, now)
	}
	e.Class = classify(code, fields.Get("errorKind").Str, fullText)
	// The length of the wait may change the class. But codeQuotaExceeded means a usage limit, however short the wait is.
	if !e.RetryAt.IsZero() && code != codeQuotaExceeded {
		e.SetRetryDelay(e.RetryAt.Sub(now), now)
	}
	return e
}

// FromText is [FromReply] for an error that has only a message, with no code and no data.
func FromText(message string, now time.Time) *Error { return FromReply(0, message, nil, now) }

// SetRetryDelay records how long the provider asks its clients to wait. If the class is ErrBusy, ErrUsageLimit or
// ErrOutOfCredit, the wait also replaces the class. A short wait means ErrBusy, and a long one means ErrUsageLimit.
// That is more reliable than the error's wording.
func (e *Error) SetRetryDelay(delay time.Duration, now time.Time) {
	e.RetryAt = now.Add(delay)
	isLimit := errors.Is(e, ErrBusy) || errors.Is(e, ErrUsageLimit) || errors.Is(e, ErrOutOfCredit)
	if !isLimit {
		return
	}
	e.Class = ErrUsageLimit
	if delay <= LongestBurst {
		e.Class = ErrBusy
	}
}

// LongestBurst is the longest wait that still counts as a burst limit.
const LongestBurst = 2 * time.Minute

// MaxNotice is the length in bytes of the longest message that [FromLastMessage] takes for a provider's notice.
const MaxNotice = 600

// FromLastMessage returns the failure that a turn's last message announces, or nil if it announces none. Some agents
// report a limit as text and end the turn as usual. Only a short message that opens as those notices do counts.
func FromLastMessage(message string, now time.Time) *Error {
	message = strings.TrimSpace(message)
	if len(message) > MaxNotice || !noticeOpening.MatchString(message) {
		return nil
	}
	if e := FromText(message, now); e.Class != nil {
		return e
	}
	return nil
}

// fullMessage adds the error's cause to its message. Several agents say just "Internal error" in the message, and keep
// the cause in the data.
func fullMessage(message string, data gjson.Result) string {
	// The cause is the first string at one of these gjson paths. "@this" is the data itself.
	for _, path := range []string{"details", "message", "error", "error.message", "@this"} {
		cause := data.Get(path).Str
		if cause == "" {
			continue
		}
		if !strings.Contains(message, cause) {
			message += ": " + cause
		}
		break
	}
	return strings.ToValidUTF8(strings.TrimSpace(message), "\uFFFD")
}

// classOfKind has the class for each value of Claude's errorKind. A kind that maps to nil has no class, whatever the
// error's wording suggests.
var classOfKind = map[string]error{
	"authentication_failed":  ErrLoggedOut,
	"oauth_org_not_allowed":  ErrLoggedOut,
	"account_on_hold":        ErrLoggedOut,
	"verification_required":  ErrLoggedOut,
	"cloud_credential_error": ErrLoggedOut,
	"billing_error":          ErrOutOfCredit,
	"rate_limit":             ErrBusy,
	"overloaded":             ErrBusy,
	"server_error":           ErrBusy,
	"model_not_found":        nil,
	"invalid_request":        nil,
	"max_output_tokens":      nil,
	"transport_lost":         nil, // The adapter lost its own child process, so only a restart helps.
	"no_result":              nil,
	"worker_shutdown":        nil,
	"incomplete_tool_call":   nil,
}

// classify returns the class of a failure, or nil if it has none. kind is Claude's errorKind, and may be empty.
func classify(code int, kind, text string) error {
	if code == codeQuotaExceeded {
		return ErrUsageLimit
	}
	// When two clients refresh one log-in at once, the error asks the user to sign in again. It is only temporary.
	if refreshRace.MatchString(text) {
		return ErrBusy
	}
	if class, known := classOfKind[kind]; known {
		return class
	}
	switch {
	case code == http.StatusUnauthorized:
		return ErrLoggedOut
	case code == codeAuthRequired && !busyWording.MatchString(text): // This code may also come with a rate limit.
		return ErrLoggedOut
	case code == http.StatusPaymentRequired:
		return ErrOutOfCredit
	}
	if class := classOfWording(text); class != nil {
		return class
	}
	isServerError := code >= 500 && code < 600
	if code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || isServerError {
		return ErrBusy
	}
	return nil
}
