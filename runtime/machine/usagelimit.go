package machine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/atomicfile"
	"github.com/muster/muster/runtime/proc"
)

// defaultLimitDuration is how long a limit is shared if the provider did not say when it ends.
const defaultLimitDuration = 5 * time.Minute

// usageLimitDir is the folder through which the runs that use one account share its usage limit. It has a file for each
// account that has reached its limit.
type usageLimitDir string

// usageLimit records that a provider refused a turn because the account had reached its usage limit.
type usageLimit struct {
	ReachedAt time.Time `json:"met"`               // ReachedAt is when a turn ran into the limit.
	RetryAt   time.Time `json:"retry_at,omitzero"` // RetryAt is zero if the provider did not say when the limit ends.
	Message   string    `json:"message"`
}

func (l usageLimit) inForce() bool {
	end := cmp.Or(l.RetryAt, l.ReachedAt.Add(defaultLimitDuration))
	return time.Now().Before(end)
}

// accountVariable matches the variables that can choose which account an agent uses.
var accountVariable = regexp.MustCompile(
	`^(HOME|AWS_PROFILE|\w+_(HOME|CONFIG_DIR|API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL))=`)

// accountOf returns a hash of the provider, the model and the variables that can choose an account. It prefers to keep
// agents apart. If it misses a shared account, the second run only makes one request that is refused. If it joined two
// different accounts, it would stop a run for hours.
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

func (u usageLimitDir) path(account string) string { return filepath.Join(string(u), account+".json") }

func (u usageLimitDir) read(account string) (limit usageLimit, ok bool) {
	data, err := os.ReadFile(u.path(account))
	ok = err == nil && json.Unmarshal(data, &limit) == nil
	return limit, ok
}

// refusal reports whether the provider would refuse a turn because of a known limit, and returns the result for such a
// turn. A run that has waited for the provider is let through, so that a person can ask to try again.
func (u usageLimitDir) refusal(account string, prompt *core.Prompt) (end core.TurnEnded, refused bool) {
	limit, ok := u.read(account)
	if !ok || !limit.inForce() || prompt.AfterWait {
		return end, false
	}
	return core.TurnEnded{
		Turn: prompt.Turn, Outcome: core.UsageLimited, Unsent: true, RetryAt: limit.RetryAt, Message: limit.Message,
	}, true
}

// record shares the usage limit that a turn reached. A turn that succeeded shows that an earlier limit is over.
func (u usageLimitDir) record(account string, end core.TurnEnded, began time.Time) {
	old, known := u.read(account)
	succeededSince := end.Outcome == core.Finished && old.ReachedAt.Before(began)
	if known && (succeededSince || !old.inForce()) {
		_ = os.Remove(u.path(account)) // If this fails, the limit still expires.
	}
	if end.Outcome != core.UsageLimited {
		return
	}
	data, err := json.Marshal(usageLimit{ReachedAt: time.Now(), RetryAt: end.RetryAt, Message: end.Message})
	err = errors.Join(err, os.MkdirAll(string(u), 0o700), atomicfile.Write(u.path(account), data))
	if err != nil {
		slog.Error("sharing a usage limit", "err", err)
	}
}
