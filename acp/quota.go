package acp

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// quotaNotification is the method with which Claude and Codex report a [Quota]. It is not part of ACP.
const quotaNotification = "quota/status_update"

// Quota is how much of the user's subscription plan is used. It replaces the one before, and may arrive outside a turn.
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

// quotaOf reads a quota snapshot, as Claude and Codex send it. A snapshot has pools, such as the plan itself and paid
// extra usage. Each pool has a meter for each of its windows.
func quotaOf(snapshot gjson.Result) Quota {
	quota := Quota{}
	pools := snapshot.Get("pools").Array()
	for _, pool := range pools {
		id := pool.Get("poolId").Str
		isMainPool := id == "plan" || id == "codex" || len(pools) == 1
		for _, meter := range pool.Get("meters").Array() {
			used := meter.Get("usedPercent")
			if used.Type != gjson.Number {
				continue
			}
			label := firstString(meter, "label", "meterId")
			window := QuotaWindow{
				Label:       strings.Clone(label), // The clone does not keep the whole notification in memory.
				UsedPercent: min(max(used.Num, 0), 100),
				General:     isMainPool,
			}
			window.ResetsAt, _ = time.Parse(time.RFC3339, meter.Get("resetsAt").Str) // A missing time stays zero.
			quota = append(quota, window)
		}
	}
	return quota
}
