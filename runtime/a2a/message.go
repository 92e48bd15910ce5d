package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// maxContextID is the length in bytes of the longest contextId that a caller may choose.
const maxContextID = 128

// acceptMessage acts on a message. A message that names no task starts a run. Any other answers what its task's run has
// asked. The returned config is the request's, or an empty one if the request has none.
func (h *handler) acceptMessage(
	ctx context.Context,
	req *sdk.SendMessageRequest,
) (r *record, config *sdk.SendMessageConfig, err error) {
	config = cmp.Or(req.Config, &sdk.SendMessageConfig{})
	err = cmp.Or(checkMessage(req.Message), checkHistoryLength(config.HistoryLength))
	switch {
	case err != nil:
	case config.PushConfig != nil:
		err = sdk.ErrPushNotificationNotSupported
	case req.Message.TaskID == "":
		r, err = h.start(ctx, req.Message)
	default:
		r, err = h.answer(ctx, req.Message)
	}
	return r, config, err
}

func checkMessage(m *sdk.Message) error {
	switch {
	case m == nil || m.ID == "" || len(m.Parts) == 0 || slices.Contains(m.Parts, nil):
		return refusal(sdk.ErrInvalidParams, "give a message with a messageId and at least one part")
	case m.Role != sdk.MessageRoleUser:
		return refusal(sdk.ErrInvalidParams, "the message's role must be %s", sdk.MessageRoleUser)
	case slices.ContainsFunc(m.Parts, func(p *sdk.Part) bool { return p.Raw() != nil || p.URL() != "" }):
		return refusal(sdk.ErrUnsupportedContentType, "this agent takes text and data parts, and no files")
	case len(m.ContextID) > maxContextID || strings.ContainsFunc(m.ContextID, isNotVisibleASCII):
		return refusal(
			sdk.ErrInvalidParams,
			"a contextId is at most %d printable ASCII characters, with no space",
			maxContextID,
		)
	}
	return nil
}

func isNotVisibleASCII(c rune) bool { return c <= ' ' || c > '~' }

// messageText returns a message as text, with its data parts as JSON.
func messageText(m *sdk.Message) (string, error) {
	all := []string{wire.Text(m)}
	for _, part := range m.Parts {
		if data, err := json.Marshal(part.Data()); err == nil && part.Data() != nil {
			all = append(all, string(data))
		}
	}
	said := strings.TrimSpace(strings.Join(all, "\n\n"))
	if said == "" || len(said) > core.MaxText {
		return "", refusal(sdk.ErrInvalidParams, "a message holds some text, and at most 1 MiB")
	}
	return said, nil
}

func (h *handler) start(ctx context.Context, m *sdk.Message) (*record, error) {
	goal, err := messageText(m)
	if err != nil {
		return nil, err
	}
	h.starting.Lock()
	defer h.starting.Unlock()
	all, err := h.allRecords(ctx)
	if err != nil {
		return nil, err
	}
	unfinished := slices.DeleteFunc(slices.Clone(all), (*record).ended)
	if len(unfinished) >= h.MaxTasks {
		return nil, refusal(
			sdk.ErrServerError,
			"this server takes %d unfinished tasks at once: wait for one, or cancel one",
			h.MaxTasks,
		)
	}
	contextID := cmp.Or(m.ContextID, sdk.NewContextID())
	request := api.StartRequest{Goal: goal, Base: h.baseFor(ctx, m, all)}
	status, err := api.Start.Do(ctx, h.clientFor(contextID), request)
	if err != nil {
		return nil, err
	}
	return h.readAndResume(ctx, sdk.TaskID(status.Trace))
}

// baseFor returns the commit that a new task starts from, or "" for HEAD.
//
// A task builds on the result of the previous task in its context, if there is one. A base that the message names is
// used instead, unless it is only the commit on which that earlier work began.
func (h *handler) baseFor(ctx context.Context, m *sdk.Message, all []*record) string {
	named := h.namedBase(ctx, m)
	previous := previousTask(m, all)
	if previous == nil {
		return named
	}
	if named != "" && named != string(previous.originalBase(all)) {
		return named
	}
	return string(previous.run.Tip.Commit)
}

// namedBase returns the commit in the message's metadata. It returns "" unless that is the full id of a commit that
// this repository has.
func (h *handler) namedBase(ctx context.Context, m *sdk.Message) string {
	const sha1Digits, sha256Digits = 40, 64
	named, _ := m.Metadata[wire.BaseKey].(string)
	if !isHex(named, sha1Digits, sha256Digits) {
		return ""
	}
	if _, err := h.Repo.Resolve(ctx, named); err != nil {
		return ""
	}
	return named
}

// previousTask returns the newest completed task of the message's context, or nil. It prefers a task that the message
// refers to. all must have the newest run first.
func previousTask(m *sdk.Message, all []*record) *record {
	i := slices.IndexFunc(all, func(r *record) bool {
		return r.isCompletedIn(m.ContextID) && slices.Contains(m.ReferenceTasks, sdk.TaskID(r.run.Trace))
	})
	if i < 0 {
		i = slices.IndexFunc(all, func(r *record) bool { return r.isCompletedIn(m.ContextID) })
	}
	if i < 0 {
		return nil
	}
	return all[i]
}

func (h *handler) answer(ctx context.Context, m *sdk.Message) (*record, error) {
	r, err := h.readAndResume(ctx, m.TaskID)
	switch {
	case err != nil:
		return nil, err
	case m.ContextID != "" && m.ContextID != r.contextID:
		return nil, refusal(sdk.ErrInvalidParams, "the task belongs to the context %s", r.contextID)
	case r.ended():
		return nil, refusal(
			sdk.ErrUnsupportedOperation,
			"the task has ended: to build on it, send its contextId and no taskId",
		)
	case r.status.State != sdk.TaskStateInputRequired:
		return nil, refusal(sdk.ErrUnsupportedOperation, "the task is not waiting for input")
	}
	answer, err := r.interpret(m)
	if err == nil {
		err = h.command(ctx, r, answer)
	}
	if invalid, ok := errors.AsType[core.InvalidError](err); ok {
		err = refusal(sdk.ErrInvalidParams, "%v", invalid)
	}
	if err != nil {
		return nil, err
	}
	return r, h.catchUp(ctx, r)
}

// reply is an answer in a data part. It has no fields for what only the person may add, such as an edited plan.
type reply struct {
	Item   core.ItemID `json:"item"`
	Option core.Option `json:"option"`
	Text   string      `json:"text"`
}

// interpret reads a message as an answer. It answers the item that the message names, or else the one that the task's
// status shows.
func (r *record) interpret(m *sdk.Message) (core.Answer, error) {
	var given reply
	hasReply := false
	for _, part := range m.Parts {
		if decoded := wire.Decode(part, &given); decoded && given != (reply{}) {
			hasReply = true
			break
		}
	}
	// Without a reply in a data part, the message's text is the answer.
	if !hasReply {
		said, err := messageText(m)
		if err != nil {
			return core.Answer{}, err
		}
		given = reply{Text: said}
	}
	item := r.run.Item(cmp.Or(given.Item, core.ItemID(r.asking.Item)))
	switch {
	case item == nil && given.Item != "":
		return core.Answer{}, refusal(sdk.ErrInvalidParams, "the task has no open item %.64q", given.Item)
	case item == nil || !callerMayAnswer(item):
		return core.Answer{}, refusal(
			sdk.ErrUnauthorized,
			"a caller answers questions and plans only: this waits for the person who runs this muster",
		)
	}
	answer := core.Answer{Item: item.ID, Option: given.Option, Text: cmp.Or(given.Text, wire.Text(m))}
	if answer.Option == "" {
		answer.Option, answer.Text = optionFromText(item, answer.Text)
	}
	return answer, nil
}

// optionFromText returns the option that a plain text picks, and the text that goes with it. For a plan, the first line
// picks an option if it is that single word, such as "approve". Any other text asks for changes to the plan.
func optionFromText(item *core.Item, said string) (core.Option, string) {
	if item.Kind == core.QuestionItem {
		return core.Respond, said
	}
	firstLine, laterLines, _ := strings.Cut(said, "\n")
	word := strings.Trim(firstLine, " \t\r.!`\"'")
	if option := core.Option(strings.ToLower(word)); slices.Contains(item.Options, option) {
		return option, strings.TrimSpace(laterLines)
	}
	return core.Rework, said
}
