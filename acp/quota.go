package acp

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// quotaNotification is the method with which Claude and Codex report a [Quota]. It is not part of ACP.
const quotaNotification = "quota/status_update"

// Quota is how much of the account's plan is used. It replaces the one before, and may arrive outside a turn.
type Quota []QuotaWindow

// QuotaWindow is one of a plan's allowances, such as that for five hours or for a week.
type QuotaWindow struct {
	Label       string
	UsedPercent float64
	ResetsAt    time.Time // ResetsAt is zero if the provider did not say.
	// General says that the window limits all work, and not just one model or paid extra usage.
	General bool
}

func (Quota) update() {}

// quotaOf reads a quota snapshot, as Claude and Codex send it.
func quotaOf(snapshot gjson.Result) Quota {
	quota := Quota{}
	for _, pool := range snapshot.Get("pools").Array() {
		id := pool.Get("poolId").Str
		for _, meter := range pool.Get("meters").Array() {
			used := meter.Get("usedPercent")
			if used.Type != gjson.Number {
				continue
			}
			window := QuotaWindow{
				Label:       strings.Clone(cmp.Or(meter.Get("label").Str, meter.Get("meterId").Str)),
				UsedPercent: min(max(used.Num, 0), 100),
				General:     id == "plan" || id == "codex" || len(snapshot.Get("pools").Array()) == 1,
			}
			window.ResetsAt, _ = time.Parse(time.RFC3339, meter.Get("resetsAt").Str) // A missing time stays zero.
			quota = append(quota, window)
		}
	}
	return quota
}
