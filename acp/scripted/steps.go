package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/muster/muster/acp"
)

// awaitPollInterval is how often a step looks for the file that it awaits.
const awaitPollInterval = 20 * time.Millisecond

// runStep does each action that is set in a step, in the order of the step's fields.
func (t *turn) runStep(ctx context.Context, s Step) error {
	actions := []struct {
		isSet bool
		run   func() error
	}{
		{s.Think != "", func() error { return t.speak(ctx, sdk.UpdateAgentThoughtText, s.Think, s.Pace) }},
		{s.Say != "", func() error { return t.speak(ctx, sdk.UpdateAgentMessageText, s.Say, s.Pace) }},
		{s.Plan != nil, func() error { t.sendPlan(s.Plan); return nil }},
		{s.Show != nil, func() error { t.show(s.Show); return nil }},
		{s.Write != nil, func() error { return t.write(ctx, s.Write) }},
		{s.Run != nil, func() error { t.run(ctx, s.Run); return nil }},
		{s.Call != nil, func() error { return t.call(ctx, s.Call) }},
		{s.Usage != nil, func() error { t.reportUsage(s.Usage); return nil }},
		{s.Print != "", func() error { _, err := os.Stderr.WriteString(s.Print); return err }},
		{s.Flood > 0, func() error { return t.flood(ctx, s.Flood) }},
		{s.Stream != nil, func() error { return t.stream(ctx, s.Stream) }},
		{s.Pause > 0, func() error { return pause(ctx, time.Duration(s.Pause)) }},
		{s.Await != "", func() error { return awaitFile(ctx, t.absolutePath(s.Await)) }},
		{s.Fail != nil, s.Fail.err},
		{s.Exit != nil, func() error { return Exit(*s.Exit) }},
	}
	for _, action := range actions {
		if !action.isSet {
			continue
		}
		if err := action.run(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// speak sends a text as the updates that chunk makes. With a pace, it sends one word at a time.
func (t *turn) speak(ctx context.Context, chunk func(string) sdk.SessionUpdate, text string, pace Duration) error {
	if pace == 0 {
		t.send(chunk(text))
		return nil
	}
	for word := range strings.SplitAfterSeq(text, " ") {
		t.send(chunk(word))
		if err := pause(ctx, time.Duration(pace)); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) sendPlan(items []Item) {
	entries := make([]sdk.PlanEntry, len(items))
	for i, item := range items {
		entries[i] = sdk.PlanEntry{
			Content:  item.Text,
			Priority: sdk.PlanEntryPriorityMedium,
			Status:   sdk.PlanEntryStatus(cmp.Or(item.Status, acp.Pending)),
		}
	}
	t.send(sdk.UpdatePlan(entries...))
}

func (t *turn) reportUsage(u *Usage) {
	update := sdk.SessionUsageUpdate{SessionUpdate: "usage_update", Used: u.Used, Size: u.Size}
	t.usd += u.USD
	if t.usd > 0 {
		update.Cost = &sdk.Cost{Amount: t.usd, Currency: "USD"}
	}
	t.send(sdk.SessionUpdate{UsageUpdate: &update})
	if u.Input+u.Output > 0 {
		t.usage = cmp.Or(t.usage, new(sdk.Usage))
		t.usage.InputTokens += u.Input
		t.usage.OutputTokens += u.Output
		t.usage.TotalTokens += u.Input + u.Output
	}
}

// flood sends many chunks at full speed. It encodes the lines itself, since the SDK makes them more slowly than muster
// reads them.
func (t *turn) flood(ctx context.Context, count int) error {
	const bytesPerWrite = 64 << 10
	id, err := json.Marshal(t.id)
	head := `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":` + string(id) +
		`,"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"chunk `
	var lines []byte
	for n := 0; n < count && err == nil; n++ {
		lines = append(lines, head...)
		lines = strconv.AppendInt(lines, int64(n), 10)
		lines = append(lines, `\n"}}}}`+"\n"...)
		if len(lines) >= bytesPerWrite || n == count-1 {
			_, err = t.agent.out.Write(lines)
			err = cmp.Or(err, ctx.Err())
			lines = lines[:0]
		}
	}
	return err
}

func (t *turn) stream(ctx context.Context, s *Stream) error {
	start := time.Now()
	for n := 0; s.Count == 0 || n < s.Count; n++ {
		due := start.Add(time.Duration(n) * time.Duration(s.Every))
		if err := pause(ctx, time.Until(due)); err != nil {
			return err
		}
		now := strconv.FormatInt(time.Now().UnixMilli(), 10)
		replacer := strings.NewReplacer("${n}", strconv.Itoa(n), "${now}", now)
		t.send(sdk.UpdateAgentMessageText(replacer.Replace(s.Text)))
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func awaitFile(ctx context.Context, path string) error {
	for {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		if err := pause(ctx, awaitPollInterval); err != nil {
			return err
		}
	}
}
