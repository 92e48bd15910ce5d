package machine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/atomicfile"
	"github.com/muster/muster/runtime/proc"
)

const (
	// unknownLimitTime is how long a limit is shared if the provider did not say when it ends.
	unknownLimitTime = 5 * time.Minute
	// noticeTime is how long a run may need to act on a limit. A turn that it starts later is deliberate.
	noticeTime = 2 * time.Second
)

// usageLimits shares the usage limits that providers report between the runs that use the same account. Each limit is
// a file in dir, named after its account.
type usageLimits struct {
	dir string

	mu   sync.Mutex
	told map[toldKey]time.Time // when a run heard of a limit
}

type toldKey struct {
	trace   core.TraceID
	account string
}

// usageLimit is a provider's refusal.
type usageLimit struct {
	Met     time.Time `json:"met"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	Message string    `json:"message"`
}

func (l usageLimit) inForce() bool {
	return time.Now().Before(cmp.Or(l.RetryAt, l.Met.Add(unknownLimitTime)))
}

// accountVariable matches the variables that can choose which account an agent uses.
var accountVariable = regexp.MustCompile(
	`^(HOME|AWS_PROFILE|\w+_(HOME|CONFIG_DIR|API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL))=`)

// accountOf returns a name that two agents share only if they surely have the same account and model. If that misses
// a shared account, the second run only makes one request that is refused. The other mistake would stop it for hours.
func accountOf(env []string, p *core.Process) string {
	variables := slices.DeleteFunc(slices.Clone(env), func(v string) bool { return !accountVariable.MatchString(v) })
	slices.Sort(variables)
	for _, name := range slices.Sorted(maps.Keys(p.Provider.Env)) {
		value := core.Expand(p.Provider.Env[name], func(name string) string { return proc.Getenv(env, name) })
		variables = append(variables, name+"="+value)
	}
	identity := fmt.Sprintf("%q %q %q %q %q",
		p.Backend.Provider, p.Backend.Model, p.Provider.Preset, p.Provider.Command, variables)
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(identity)))
}

func (u *usageLimits) read(account string) (limit usageLimit, ok bool) {
	data, err := os.ReadFile(filepath.Join(u.dir, account))
	ok = err == nil && json.Unmarshal(data, &limit) == nil
	return limit, ok
}

// refusal returns the end of a turn that the provider would refuse. A turn that began well after its run heard of the
// limit is let through, because a person has asked to try again.
func (u *usageLimits) refusal(account string, e core.Effect, began time.Time) (end core.TurnEnded, refused bool) {
	limit, ok := u.read(account)
	if !ok || !limit.inForce() {
		return end, false
	}
	told := u.tell(toldKey{trace: e.Trace, account: account}, limit)
	end = core.TurnEnded{
		Turn: e.Prompt.Turn, Outcome: core.UsageLimited, Unsent: true, RetryAt: limit.RetryAt, Message: limit.Message,
	}
	return end, began.Before(told.Add(noticeTime))
}

// tell returns when a run first heard of a limit, which may be now.
func (u *usageLimits) tell(key toldKey, limit usageLimit) time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.told[key].Before(limit.Met) {
		u.told[key] = time.Now()
	}
	return u.told[key]
}

// record shares the limit that a turn met. A turn that was served shows that an earlier limit is over.
func (u *usageLimits) record(account string, trace core.TraceID, end core.TurnEnded, began time.Time) {
	path := filepath.Join(u.dir, account)
	old, known := u.read(account)
	switch {
	case end.Outcome == core.Finished && known && old.Met.Before(began):
		_ = os.Remove(path) // If this fails, the limit still expires.
	case end.Outcome == core.UsageLimited:
		limit := usageLimit{Met: time.Now(), RetryAt: end.RetryAt, Message: end.Message}
		if known && old.inForce() {
			limit.Met = old.Met // It is the same limit, of which other runs may have heard already.
		}
		u.tell(toldKey{trace: trace, account: account}, limit)
		data, err := json.Marshal(limit)
		if err := cmp.Or(err, os.MkdirAll(u.dir, 0o700), atomicfile.Write(path, data)); err != nil {
			slog.Error("sharing a usage limit", "err", err)
		}
	}
}
