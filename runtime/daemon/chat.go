package daemon

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// chatHandlers pass a person's messages to agents.
type chatHandlers struct{ *daemon }

func (h chatHandlers) register(mux *http.ServeMux) {
	api.Say.Serve(mux, h.say)
	api.ChatState.Serve(mux, h.chat)
	api.Typing.Serve(mux, h.typing)
	api.Ask.Serve(mux, h.ask)
}

// say sends a message to an agent. If the message is for a conversation that has ended, it reopens that conversation.
func (h chatHandlers) say(ctx context.Context, caller api.Caller, req api.SayRequest) (core.Status, error) {
	status, err := h.statusOf(req.Run)
	if err != nil {
		return core.Status{}, err
	}
	continuesChat := status.Chat && req.To == ""
	if continuesChat {
		if err := h.checkProviders(status.Trace, caller); err != nil {
			return core.Status{}, err
		}
	}
	attachments, err := storeAttachments(h.daemon, req.Attachments)
	if err != nil {
		return core.Status{}, err
	}
	if continuesChat && status.State.Ended() {
		revise := core.Revise{Text: req.Text, Attachments: attachments, Chat: true}
		const mergeUserBranch = false
		return reviseHandlers(h).reopen(ctx, caller, status, revise, mergeUserBranch)
	}
	steer := core.Steer{To: req.To, Text: req.Text, Now: req.Now, Attachments: attachments}
	return h.command(status.Trace, caller, steer)
}

// typing starts a conversation's agent while the person is still writing, so that it is ready for the message.
func (h chatHandlers) typing(_ context.Context, caller api.Caller, req api.RunRequest) (api.None, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, h.engine.PrestartChat(trace, caller.Env, api.TypingLifetime)
}

// chat returns a copy of the state of a run's conversation.
func (h chatHandlers) chat(_ context.Context, _ api.Caller, req api.RunRequest) (chat core.Chat, err error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return chat, err
	}
	err = h.engine.View(trace, func(r *core.Run) error {
		if r.Chat == nil {
			return core.CanTalk(r) // The error says why the run has no conversation.
		}
		chat = *r.Chat
		chat.Turns = slices.Clone(chat.Turns)
		return nil
	})
	return chat, err
}

// ask puts a question about an inbox item to an agent. It waits until the agent has answered, the item is gone, or the
// run has stopped. In the last two cases, the result has no answer.
func (h chatHandlers) ask(ctx context.Context, caller api.Caller, req api.AskRequest) (core.Exchange, error) {
	question := core.AskAgent{Item: req.Item, Text: req.Text}
	trace, err := commandHandlers(h).runOfItem(question.Item)
	if err != nil {
		return core.Exchange{}, err
	}
	question.Attachments, err = storeAttachments(h.daemon, req.Attachments)
	if err != nil {
		return core.Exchange{}, err
	}
	earlier := 0 // This many exchanges came before the question.
	err = h.engine.View(trace, func(r *core.Run) error {
		if item := r.Item(question.Item); item != nil {
			earlier = len(item.Discussion)
		}
		return nil
	})
	if err != nil {
		return core.Exchange{}, err
	}
	_, err = h.command(trace, caller, question)
	if err != nil {
		return core.Exchange{}, err
	}
	return h.awaitAnswer(ctx, trace, question, earlier)
}

// awaitAnswer waits for the answer to a question that has been asked, and skips the item's earlier exchanges. Another
// client may ask just before or after the question, so its exchange is found by its text.
func (h chatHandlers) awaitAnswer(
	ctx context.Context, trace core.TraceID, question core.AskAgent, earlier int,
) (own core.Exchange, err error) {
	err = h.engine.Until(ctx, trace, func(r *core.Run, _ bool) bool {
		item := r.Item(question.Item)
		if item == nil {
			return true
		}
		recent := item.Discussion[earlier:]
		own = recent[slices.IndexFunc(recent, func(e core.Exchange) bool { return e.Question == question.Text })]
		return own.Answer != "" || r.Stopped()
	})
	return own, err
}

// maxAttachmentName is the length to which the name of an attached file is cut.
const maxAttachmentName = 100

// storeAttachments puts the content of attached files in the artifact store.
func storeAttachments(d *daemon, files []api.File) (attachments []core.Attachment, err error) {
	if len(files) > api.MaxAttachments {
		return nil, core.Invalidf("at most %d files can be attached at once, not %d", api.MaxAttachments, len(files))
	}
	for _, file := range files {
		name := cmp.Or(text.Line(filepath.Base(file.Name), maxAttachmentName), "attachment")
		if len(file.Data) > api.MaxAttachmentSize {
			return nil, core.Invalidf("the attachment %s is over the limit of %d MiB", name, api.MaxAttachmentSize>>20)
		}
		id, size, err := host{d}.PutArtifact(bytes.NewReader(file.Data))
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, core.Attachment{ID: string(id), Name: name, Size: size})
	}
	return attachments, nil
}
