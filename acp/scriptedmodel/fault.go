package scriptedmodel

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Fault is a way in which a vendor's API fails. The model reports it in that vendor's own format.
type Fault string

// These are the faults. A burst limit is a short rate limit. A used-up plan is a subscription's usage limit.
const (
	BurstLimit        Fault = "a burst limit"
	UsedUpPlan        Fault = "a used-up plan"
	ServerError       Fault = "a 500"
	DroppedConnection Fault = "a dropped connection"
	ExpiredLogIn      Fault = "an expired log-in"
)

// PlanResetsAfter is how long after a request a [UsedUpPlan] says that it resets.
const PlanResetsAfter = 3 * time.Hour

// SetFault makes every later request for an answer fail in this way. The empty fault ends that.
func (m *Model) SetFault(fault Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

func writeFault(w http.ResponseWriter, api vendorAPI, fault Fault) {
	switch fault {
	case BurstLimit:
		w.Header().Set("Retry-After", "1")
		writeError(w, http.StatusTooManyRequests, "Rate limit reached for requests. Please try again in 1s.")
	case UsedUpPlan:
		api.writeUsageLimit(w, time.Now().Add(PlanResetsAfter))
	case ServerError:
		writeError(w, http.StatusInternalServerError, "The server had an error.")
	case DroppedConnection:
		panic(http.ErrAbortHandler) // This makes the server close the connection without a reply.
	case ExpiredLogIn:
		writeError(w, http.StatusUnauthorized, "Your token has expired.")
	}
}

// writeAnthropicUsageLimit sends the headers that Claude reads when it is logged in to a subscription.
func writeAnthropicUsageLimit(w http.ResponseWriter, reset time.Time) {
	for name, value := range map[string]string{
		"status":               "rejected",
		"representative-claim": "five_hour",
		"reset":                strconv.FormatInt(reset.Unix(), 10),
		"5h-reset":             strconv.FormatInt(reset.Unix(), 10),
		"5h-utilization":       "1.0",
	} {
		w.Header().Set("anthropic-ratelimit-unified-"+name, value)
	}
	w.Header().Set("X-Should-Retry", "false")
	writeError(w, http.StatusTooManyRequests, "This request would exceed your account's rate limit.")
}

func writeResponsesUsageLimit(w http.ResponseWriter, reset time.Time) {
	w.Header().Set("x-codex-primary-used-percent", "100")
	w.Header().Set("x-codex-primary-window-minutes", "300")
	w.Header().Set("x-codex-primary-reset-at", strconv.FormatInt(reset.Unix(), 10))
	writeJSON(w, http.StatusTooManyRequests, jsonObject{"error": jsonObject{
		"type":      "usage_limit_reached",
		"message":   "The usage limit has been reached",
		"plan_type": "plus",
		"resets_at": reset.Unix(),
	}})
}

func writeGeminiUsageLimit(w http.ResponseWriter, reset time.Time) {
	wait := time.Until(reset).Round(time.Second)
	writeJSON(w, http.StatusTooManyRequests, jsonObject{"error": jsonObject{
		"code":    http.StatusTooManyRequests,
		"status":  "RESOURCE_EXHAUSTED",
		"message": fmt.Sprintf("You have exhausted your capacity on this model. Your quota will reset after %s.", wait),
		"details": jsonArray{jsonObject{
			"@type":  "type.googleapis.com/google.rpc.ErrorInfo",
			"reason": "QUOTA_EXHAUSTED",
			"domain": "cloudcode-pa.googleapis.com",
		}},
	}})
}

func writeChatUsageLimit(w http.ResponseWriter, reset time.Time) {
	w.Header().Set("Retry-After", strconv.Itoa(int(time.Until(reset).Seconds())))
	message := "Your quota is exhausted. It will reset at " + reset.UTC().Format("01-02 15:04:05 MST") + "."
	writeError(w, http.StatusTooManyRequests, message)
}
