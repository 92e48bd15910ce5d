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

const (
	// unknownLimitTime is how long a limit is shared if the provider did not say when it ends.
	unknownLimitTime = 5 * time.Minute
	// noticeTime is how long a run may need to act on a limit that it is told of.
	noticeTime = 2 * time.Second
)

// usageLimits is the folder through which the runs that use one account share its usage limit. It has a folder for each
// account. That holds limitFile, and a file for each run that has heard of the limit, whose time says since when.
type usageLimits string

const limitFile = "limit.json"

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

func (u usageLimits) path(account, name string) string {
	return filepath.Join(string(u), account, name)
}

func (u usageLimits) read(account string) (limit usageLimit, ok bool) {
	data, err := os.ReadFile(u.path(account, limitFile))
	ok = err == nil && json.Unmarshal(data, &limit) == nil
	return limit, ok
}

// refusal returns the end of a turn that the provider would refuse. A turn that began after its run knew of the limit
// is let through, because a person has asked to try again.
func (u usageLimits) refusal(account string, e core.Effect, began time.Time) (end core.TurnEnded, refused bool) {
	limit, ok := u.read(account)
	if !ok || !limit.inForce() {
		return end, false
	}
	end = core.TurnEnded{
		Turn: e.Prompt.Turn, Outcome: core.UsageLimited, Unsent: true, RetryAt: limit.RetryAt, Message: limit.Message,
	}
	marker := u.path(account, string(e.Trace))
	if known, err := os.Stat(marker); err == nil {
		return end, began.Before(known.ModTime())
	}
	return end, touch(marker, time.Now().Add(noticeTime)) == nil
}

// record shares the limit that a turn met. A turn that was served shows that an earlier limit is over.
func (u usageLimits) record(account string, trace core.TraceID, end core.TurnEnded, began time.Time) {
	old, known := u.read(account)
	served := end.Outcome == core.Finished && old.Met.Before(began)
	if known && (served || !old.inForce()) {
		_ = os.RemoveAll(u.path(account, "")) // If this fails, the limit still expires.
	}
	if end.Outcome != core.UsageLimited {
		return
	}
	data, err := json.Marshal(usageLimit{Met: time.Now(), RetryAt: end.RetryAt, Message: end.Message})
	err = errors.Join(err,
		os.MkdirAll(u.path(account, ""), 0o700),
		touch(u.path(account, string(trace)), time.Now()),
		atomicfile.Write(u.path(account, limitFile), data))
	if err != nil {
		slog.Error("sharing a usage limit", "err", err)
	}
}

func touch(path string, when time.Time) error {
	return errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, when, when))
}
