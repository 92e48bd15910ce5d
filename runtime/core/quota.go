package core

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// This file records how much is left of the user's subscription with each provider.

const (
	// lowQuotaPercent is the use from which a window counts as nearly used up.
	lowQuotaPercent = 95
	// lowLongQuotaPercent applies instead if the window resets more than longQuotaWindow from now. A small share of such
	// a window is still a lot of work.
	lowLongQuotaPercent = 99
	longQuotaWindow     = 6 * time.Hour
)

// QuotaWindow is a provider's limit on the use in one period, such as five hours or a week.
type QuotaWindow struct {
	Label       string    `json:"label"`
	UsedPercent float64   `json:"used_percent"`
	ResetsAt    time.Time `json:"resets_at,omitzero"`
	// General says that the window limits all work, and not just one model or paid extra usage.
	General bool `json:"general,omitempty"`
}

func (w QuotaWindow) nearlyUsedUp(now time.Time) bool {
	left, threshold := w.ResetsAt.Sub(now), float64(lowQuotaPercent)
	if left > longQuotaWindow {
		threshold = lowLongQuotaPercent
	}
	return w.General && left > 0 && w.UsedPercent >= threshold
}

// ProviderQuota is a provider's latest report of its quota.
type ProviderQuota struct {
	Provider string        `json:"provider"`
	Windows  []QuotaWindow `json:"windows"`
}

// Describe names the General window that has the least left, as in "claude: 38% left (5-hour limit)". It returns "" if
// no such window is still open.
func (q ProviderQuota) Describe(now time.Time) string {
	var fullest *QuotaWindow
	for _, w := range q.Windows {
		open := w.ResetsAt.IsZero() || w.ResetsAt.After(now)
		if open && w.General && (fullest == nil || w.UsedPercent > fullest.UsedPercent) {
			fullest = &w
		}
	}
	if fullest == nil {
		return ""
	}
	return fmt.Sprintf("%s: %.0f%% left (%s)", q.Provider, 100-fullest.UsedPercent, fullest.Label)
}

// Quotas lists what each provider has reported of its quota.
func (r *Run) Quotas() (list []ProviderQuota) {
	for _, name := range slices.Sorted(maps.Keys(r.Providers)) {
		if windows := r.Providers[name].Quota; len(windows) > 0 {
			list = append(list, ProviderQuota{Provider: name, Windows: windows})
		}
	}
	return list
}

// QuotaReported is a provider's report of its quota. A worker gives it as a command, and the log records it.
type QuotaReported ProviderQuota

func (f QuotaReported) apply(r *Run, _ Event) { r.Providers.ensure(f.Provider).Quota = f.Windows }

func (f QuotaReported) decide(d *rules) error {
	// Only whole percentages are compared, so that not every report of a slightly higher use is recorded.
	sameWindow := func(a, b QuotaWindow) bool {
		return a.Label == b.Label && int(a.UsedPercent) == int(b.UsedPercent) && a.ResetsAt.Equal(b.ResetsAt)
	}
	known := d.run.Providers[f.Provider]
	if d.run.State.Ended() || (known != nil && slices.EqualFunc(known.Quota, f.Windows, sameWindow)) {
		return nil
	}
	d.emitForRun(f)
	var lowUntil time.Time // This is when the last of the nearly used up windows resets. It is zero if there is none.
	for _, w := range f.Windows {
		if w.nearlyUsedUp(d.now) && w.ResetsAt.After(lowUntil) {
			lowUntil = w.ResetsAt
		}
	}
	d.providers.quotaChanged(f.Provider, lowUntil)
	return nil
}
