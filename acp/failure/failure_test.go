package failure

import (
	"errors"
	"testing"
	"time"
	_ "time/tzdata" // The test machine may have no zone files.
)

var now = time.Date(2027, time.January, 2, 16, 0, 0, 0, time.UTC)

// The negative codes are JSON-RPC's. -32003 is codeQuotaExceeded, -32000 is codeAuthRequired, and -32603 is an internal
// error. The other codes are HTTP statuses.
func TestRepliesAreClassified(t *testing.T) {
	for _, c := range []struct {
		code          int
		message, data string
		want          error
	}{
		{-32003, "Please upgrade to Plus", ``, ErrUsageLimit},
		{-32003, "Your seat type doesn't include usage", `{"errorKind":"rate_limit"}`, ErrUsageLimit},
		{-32603, "Limiting requests (not your usage limit)", `{"errorKind":"rate_limit"}`, ErrBusy},
		{-32603, "Limiting requests (not your usage limit)", ``, ErrBusy},
		{-32603, "Please log in again later", `{"errorKind":"server_error"}`, ErrBusy},
		{-32603, "The rate limit field is invalid", `{"errorKind":"invalid_request"}`, nil},
		{-32603, "Failed", `{"errorKind":"billing_error"}`, ErrOutOfCredit},
		{-32603, "Failed", `{"errorKind":"account_on_hold"}`, ErrLoggedOut},
		{-32603, "API Error: Connection error.", `{"errorKind":"unknown"}`, ErrBusy},
		{-32603, "Reached maximum budget ($0.50)", ``, ErrBudget},
		{-32000, "Please sign up", ``, ErrLoggedOut},
		{-32000, "Too many requests", ``, ErrBusy},
		{-32000, "another Claude Code process is refreshing it; sign in again", ``, ErrBusy},
		{401, "No", ``, ErrLoggedOut},
		{500, "fetch failed", ``, ErrBusy},
		{503, "Oops", ``, ErrBusy},
		{400, "Bad request", ``, nil},
		{429, "Rate limit exceeded. Try again later.", ``, ErrBusy},
		{429, "You exceeded your current quota", ``, ErrOutOfCredit},
		{429, "You exceeded your current quota. Please retry in 3.5s", ``, ErrBusy},
		{429, "You have exhausted your daily quota on this model.", ``, ErrUsageLimit},
		{429, "Too many requests. Try again in 3 hours", ``, ErrUsageLimit},
		{-32603, "Internal error", `{"details":"401 Incorrect key"}`, ErrLoggedOut},
		{-32603, "Internal error", `{"details":"connect ECONNREFUSED 127.0.0.1:9"}`, ErrBusy},
		{-32603, "Credit balance is too low", ``, ErrOutOfCredit},
		{-32603, "API Error: 529", `"Busy"`, ErrBusy},
		{-32603, "TypeError at line 429 of x.js", ``, nil},
		{-32603, "No file internal/billing/ratelimit.go", ``, nil},
	} {
		if got := FromReply(c.code, c.message, []byte(c.data), now); !errors.Is(got.Class, c.want) {
			t.Errorf("%d %q %s is of class %v, want %v", c.code, c.message, c.data, got.Class, c.want)
		}
	}
}

func TestTheCauseInTheDataJoinsTheMessage(t *testing.T) {
	got := FromReply(-32603, "Internal error", []byte(`{"details":"401 Incorrect key"}`), now).Error()
	if want := "Internal error: 401 Incorrect key"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The wanted times are in UTC. The Unix time 1798920000 is four hours after now.
func TestResetTimesAreRead(t *testing.T) {
	const none = "0001-01-01 00:00:00" // This is the zero time.
	for _, c := range []struct{ message, data, want string }{
		{"Limit", `{"resetsAt":"2027-01-02T21:00:00.000+01:00"}`, "2027-01-02 20:00:00"},
		{"Limit", `{"rateLimit":{"resetsAt":1798920000}}`, "2027-01-02 20:00:00"},
		{"Claude AI usage limit reached|1798920000", ``, "2027-01-02 20:00:00"},
		{"Your quota will reset after 3h12m5s.", ``, "2027-01-02 19:12:05"},
		{"Please retry in 34.5s.", ``, "2027-01-02 16:00:34"},
		{"Suggested retry after 60s", ``, "2027-01-02 16:01:00"},
		{"Please try again in 2500ms", ``, "2027-01-02 16:00:02"},
		{"Try again in 4 days 2 hours, and 1 minute.", ``, "2027-01-06 18:01:00"},
		{"You've hit your limit · resets 8:30pm (Europe/Berlin)", ``, "2027-01-02 19:30:00"},
		{"Weekly limit reached · resets 10am (Asia/Seoul) · /upgrade", ``, "2027-01-03 01:00:00"},
		{"resets 12am", ``, "2027-01-03 00:00:00"},
		{"resets 4pm", ``, "2027-01-02 16:00:00"},
		{"resets at 20:00", ``, "2027-01-02 20:00:00"},
		{"resets Jan 9 at 10am (America/New_York)", ``, "2027-01-09 15:00:00"},
		{"resets Jan 1, 10am (UTC)", ``, "2028-01-01 10:00:00"},
		{"or try again at 5:05 PM.", ``, "2027-01-02 17:05:00"},
		{"Try again at Jan 5th, 2027 3:05 PM.", ``, "2027-01-05 15:05:00"},
		{"Quota exhausted: it will reset at 01-07 09:25:00 UTC.", ``, "2027-01-07 09:25:00"},
		{"It will reset at 2027-01-03 08:00:00 +0800", ``, "2027-01-03 00:00:00"},
		{"resets at 2027-01-02T20:00:00.5-05:30", ``, "2027-01-03 01:30:00"},
		{"resets 3pm (Nowhere/Land)", ``, none},
		{"retry 3 of 5 failed", ``, none},
		{"Try again in 3 steps", ``, none},
		{"Try again later.", ``, none},
	} {
		got := FromReply(429, c.message, []byte(c.data), now).RetryAt.UTC().Format(time.DateTime)
		if got != c.want {
			t.Errorf("%q %s resets at %s, want %s", c.message, c.data, got, c.want)
		}
	}
}

func TestOnlyAProvidersNoticeIsAFailure(t *testing.T) {
	for message, want := range map[string]error{
		"You’ve hit your session limit · resets 8pm (UTC)":            ErrUsageLimit,
		"You're out of extra usage":                                   ErrUsageLimit,
		"exceeded retry limit, last status: 429 Too Many Requests":    ErrBusy,
		"I added a rate limit. It answers 429 when you hit the quota": nil,
		"The server now says: You've hit your limit":                  nil,
		`API Error: 500 {"type":"error"}`:                             ErrBusy,
		"API Error: 500 means that the handler has panicked.":         nil,
		"You've reached your goal.":                                   nil,
	} {
		got := FromLastMessage(message, now)
		if (got == nil) != (want == nil) || (got != nil && !errors.Is(got, want)) {
			t.Errorf("%q gave %+v, want %v", message, got, want)
		}
	}
}
